import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { execa } from 'execa';
import { createTools } from '../dist/tools.js';
import { scriptedProvider } from '../examples/scripted-provider.mjs';
import { check, race, report, timed } from './measure.mjs';
import { peers } from './peers.mjs';

const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));
const PRESSES = 20;

/** util-linux's `script` gives the agent a real terminal. The agent says "Interrupted" once the whole tree is reaped. */
async function escapeKey() {
  const rounds = (...steps) =>
    Array(PRESSES + 1)
      .fill(steps)
      .flat();
  const provider = await scriptedProvider({
    go: rounds({ calls: [['agent', { prompt: 'child' }]] }),
    child: rounds({ calls: [['agent', { prompt: 'grandchild' }]] }),
    grandchild: rounds({ calls: [['shell', { command: `sh -c 'echo asleep $$; exec sleep 30' | cat` }]] }),
  });
  const state = mkdtempSync(join(tmpdir(), 'turn-bench-'));
  const command = '"$NODE" "$CLI" agent --profile unrestricted --model openai-compatible/scripted --base-url "$URL"';
  const env = { ...process.env, NODE: process.execPath, CLI, URL: provider.url, XDG_STATE_HOME: state };
  const terminal = spawn('script', ['-qc', command, '/dev/null'], { env });
  const press = async (keys, expected) => {
    terminal.stdin.write(keys);
    let screen = '';
    while (!expected.test(screen)) screen += (await once(terminal.stdout, 'data'))[0];
    return expected.exec(screen);
  };
  await press('', /you> /);
  const sample = async () => {
    const [, pid] = await press('go\r', /asleep (\d+)/);
    const ms = await timed(() => press('\x1b', /Interrupted/));
    const { stdout } = await execa('ps', ['-o', 'stat=', '-p', pid], { reject: false });
    check(/^Z?$/.test(stdout.trim()), 'the sleep is dead');
    await sleep(50);
    return ms;
  };
  report(
    'Esc to the death of a grandchild agent',
    'under 100 ms',
    await race({ turnscope: sample }, { blocks: PRESSES }),
  );
  terminal.stdin.write('/exit\r');
  await once(terminal, 'exit');
  provider.close();
  rmSync(state, { recursive: true });
}

async function toolCalls() {
  const toolsets = {
    'turnscope/tools': createTools({ profile: 'unrestricted' }),
    'the same, portable': createTools({ profile: 'unrestricted', backend: 'portable' }),
    'the same, ral': createTools({ profile: 'unrestricted', language: 'ral' }),
    'the same, in the sandbox': createTools(),
  };
  const clients = {};
  for (const [name, ...flags] of [['turnscope mcp, round trip'], ['the same in ral', '--lang', 'ral']]) {
    clients[name] = new Client({ name: 'bench', version: '1' });
    const args = [CLI, 'mcp', '--profile', 'unrestricted', ...flags];
    await clients[name].connect(new StdioClientTransport({ command: process.execPath, args }));
  }
  let serial = 0;
  const sample = (call) => () =>
    timed(async () => check(parseInt(await call({ command: `echo ${++serial}` }), 10) === serial, 'a tool call'));
  const each = (group, call) => Object.entries(group).map(([name, one]) => [name, sample((input) => call(one, input))]);
  const contenders = Object.fromEntries([
    ...each(toolsets, async (tools, input) => (await tools.call('shell', input)).text),
    ...each(
      clients,
      async (client, input) => (await client.callTool({ name: 'shell', arguments: input })).content[0].text,
    ),
    ...each(peers, async (peer, { command }) => (await peer(command)).stdout),
  ]);
  report(
    'A small tool call, 20 ms apart',
    '2x every peer',
    await race(contenders, { blocks: 6, blockSize: 20, pauseMs: 20 }),
  );
  await Promise.all(Object.values({ ...toolsets, ...clients }).map((one) => one.close()));
}

export default { 'agent-escape': escapeKey, 'tool-calls': toolCalls };
