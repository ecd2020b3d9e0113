import { readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { scriptedProvider } from '../../examples/scripted-provider.mjs';
import { cli } from './hosts.js';
import { tempDir } from './shells.js';

export const shell = (command, more) => ['shell', { command, ...more }];

/** A command that leaves its pid in a file, and sleeps. */
export const sleeper = (name) => `sh -c 'echo partial; echo $$ > ${name}; exec sleep 30'`;

export async function pidIn(cwd, name) {
  const read = () => Number(readFileSync(`${cwd}/${name}`, 'utf8'));
  await expect.poll(read).toBeGreaterThan(1);
  return read();
}

export async function provider(script, kind = 'openai-compatible') {
  const server = await scriptedProvider(script);
  onTestFinished(server.close);
  const cwd = tempDir();
  const env = { XDG_STATE_HOME: tempDir(), ANTHROPIC_API_KEY: 'secret-a', OPENAI_API_KEY: 'secret-o' };
  const flags = ['agent', '--model', `${kind}/scripted`, '--base-url', server.url, '--profile', 'unrestricted'];
  const last = (task) => server.requests.findLast((request) => request.task === task);
  return {
    ...server,
    cwd,
    env,
    flags,
    last,
    results: (task) => last(task).items.flatMap(({ result }) => result ?? []),
    ask: (prompt, ...more) => cli([...flags, '-p', prompt, ...more], { cwd, env }),
  };
}
