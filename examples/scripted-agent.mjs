// SCRIPTED: no model is involved. The agent, its shell and its processes are real; what the "model" says is below.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { scriptedProvider } from './scripted-provider.mjs';

const provider = await scriptedProvider({
  'Show me round': [
    {
      text: '(scripted) I will start a server, and run a command that hangs.',
      calls: [
        ['shell', { command: 'echo listening; sleep 600', background: true }],
        ['shell', { command: 'echo step 1 of 2; sleep 600', timeout_secs: 1 }],
      ],
    },
    {
      text: '(scripted) That timed out, and the server lives. Next, a sub-agent.',
      calls: [['agent', { prompt: 'Count' }]],
    },
    ({ items }) => ({ text: `(scripted) The sub-agent said: ${items.at(-1).result}` }),
    { text: '(scripted) The server can stop now.' },
  ],
  Count: [
    { calls: [['shell', { command: 'ls | wc -l' }]] },
    ({ items }) => ({ text: `${parseInt(items.at(-1).result, 10)} entries` }),
  ],
});
const cli = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));
const flags = ['--model', 'openai-compatible/scripted', '--base-url', provider.url, '--profile', 'unrestricted'];
const agent = spawn(process.execPath, [cli, 'agent', ...flags, '-p', 'Show me round'], { stdio: 'inherit' });
[process.exitCode] = await once(agent, 'exit');
provider.close();
