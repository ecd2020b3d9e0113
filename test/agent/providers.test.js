import { readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { pidIn, provider, shell, sleeper } from '../support/agents.js';
import { cli, launch } from '../support/hosts.js';
import { isAlive, tempDir } from '../support/shells.js';

describe.each(['anthropic', 'openai', 'openai-compatible'])('%s', (kind) => {
  test('parallel calls, malformed arguments, a 429 and a dropped connection all lead to an answer', async () => {
    const calls = [
      shell('x=1; echo "[$ANTHROPIC_API_KEY$OPENAI_API_KEY]"'),
      shell('echo $x'),
      ['shell', '{"comm'],
      ['shell', { cmd: 1 }],
      ['nope', {}],
    ];
    const go = [
      { status: 429, headers: { 'retry-after': '0.7' } },
      { text: 'cut', midway: 'drop' },
      { calls },
      { text: 'done' },
    ];
    const { ask, results, requests, last } = await provider({ go }, kind);
    const { status, stdout, stderr } = await ask('go').ended;
    expect([status, stdout], stderr).toEqual([0, expect.stringMatching(/^(cut\n)?done\n$/)]);
    expect(results('go')).toEqual([
      '[]\n[exit status 0]',
      '1\n[exit status 0]',
      'invalid arguments: they are not a JSON object',
      expect.stringMatching(/^invalid arguments: .*cmd/),
      "there is no tool 'nope'",
    ]);
    expect(stderr.match(/^ {2}\[\]$/gm)).toHaveLength(1);
    expect(requests[1].at - requests[0].at).toBeGreaterThan(690);
    expect(last('go').items.filter((item) => item.said)).toEqual([]);
  });

  test('a cancel in mid-stream or in mid-call leaves a transcript that the provider accepts', async () => {
    const go = [
      { text: 'half a thought', midway: 'stall' },
      { calls: [shell(sleeper('pid')), shell('touch no')] },
      { text: 'done' },
    ];
    const { ask, cwd, last } = await provider({ go }, kind);
    const streaming = ask('go');
    await streaming.until('half a thought');
    streaming.child.kill('SIGINT');
    expect((await streaming.ended).status).toBe(130);

    const calling = ask('again', '--resume');
    const pid = await pidIn(cwd, 'pid');
    calling.child.kill('SIGINT');
    expect([(await calling.ended).status, isAlive(pid), readdirSync(cwd)]).toEqual([130, false, ['pid']]);

    expect(await ask('more', '--resume').ended).toMatchObject({ status: 0, stdout: 'done\n' });
    expect(last('go').items.flatMap(({ said, result }) => said ?? result ?? [])).toEqual([
      'half a thought',
      'partial\n[exit status 130: interrupted before it finished]',
      expect.stringContaining('not started'),
    ]);
  });
});

test('--resume goes on after SIGKILL in mid-call, from a private file', async () => {
  const { ask, cwd, env, results } = await provider({ go: [{ calls: [shell(sleeper('pid'))] }, { text: 'done' }] });
  const first = ask('go');
  const pid = await pidIn(cwd, 'pid');
  first.child.kill('SIGKILL');
  await expect.poll(() => isAlive(pid)).toBe(false);
  expect((await ask('on', '--resume').ended).status).toBe(0);
  expect(results('go')).toEqual([expect.stringContaining('stopped before this call returned')]);
  const stored = readdirSync(env.XDG_STATE_HOME, { recursive: true }).filter((path) => path.endsWith('.jsonl'));
  expect(stored.map((path) => statSync(`${env.XDG_STATE_HOME}/${path}`).mode & 0o777)).toEqual([0o600]);
});

test('a wait for a rate limit can be interrupted', async () => {
  const run = (await provider({ go: [{ status: 429, headers: { 'retry-after': '600' } }] })).ask('go');
  await run.until('trying again in 600.0 s');
  run.child.kill('SIGINT');
  expect((await run.ended).status).toBe(130);
});

test('the step cap ends a loop', async () => {
  const { ask, requests } = await provider({ go: Array(5).fill({ calls: [shell(':')] }) });
  const { status, stderr } = await ask('go', '--max-steps', '2').ended;
  expect([status, requests.length]).toEqual([1, 2]);
  expect(stderr).toContain('stopped after 2 steps');
});

test('a refusal and a missing key are each one line', async () => {
  const { ask, flags } = await provider({ go: [{ status: 401 }] }, 'anthropic');
  expect(await ask('go').ended).toMatchObject({
    status: 1,
    stderr: 'turnscope: the provider answered 401: scripted refusal\n',
  });
  expect(await cli([...flags, '-p', 'go'], { env: { ANTHROPIC_API_KEY: '' } }).ended).toMatchObject({
    status: 1,
    stderr: 'turnscope: ANTHROPIC_API_KEY is not set, and anthropic/scripted needs it\n',
  });
});

test.each([['mcp'], ['agent', '--model', 'anthropic/x', '-p', 'go']])(
  '%s names both fixes for a missing sandbox',
  async (...args) => {
    const { status, stderr } = await cli(args, { env: { PATH: tempDir(), ANTHROPIC_API_KEY: '' } }).ended;
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/Install the package bubblewrap. To run with no sandbox, pass --profile unrestricted\n$/),
    ]);
  },
);

test('the scripted demo runs', async () => {
  const demo = new URL('../../examples/scripted-agent.mjs', import.meta.url).pathname;
  const { status, stdout } = await launch([process.execPath, demo], { env: { XDG_STATE_HOME: tempDir() } }).ended;
  expect([status, stdout]).toEqual([0, expect.stringContaining('The sub-agent said: 0 entries')]);
});
