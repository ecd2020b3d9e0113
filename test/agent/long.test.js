import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { pidIn, provider, shell, sleeper } from '../support/agents.js';
import { CLI, cli } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import { isAlive, tempDir } from '../support/shells.js';
import { terminal } from '../support/terminal.js';
import { hasTmux } from '../support/tools.js';

const TOO_LONG = { status: 400, error: { message: 'prompt is too long: 210000 tokens > 200000 maximum' } };
const isSummary = ({ body }) => !body.tools?.length;
const heard = ({ items }) => items.flatMap(({ user }) => user ?? []).join('\n');

function savedText({ XDG_STATE_HOME }) {
  const folder = `${XDG_STATE_HOME}/turnscope/transcripts`;
  const name = readdirSync(folder, { recursive: true }).find((each) => each.endsWith('.jsonl'));
  return readFileSync(`${folder}/${name}`, 'utf8');
}

describe.each(['anthropic', 'openai', 'openai-compatible'])('%s', (kind) => {
  test.each([
    [{ text: 'The fix is to del', ending: 'cutOff' }, 'cut off'],
    [{ ending: 'refused' }, 'refused'],
    [{ calls: [shell('touch ran')], ending: 'refused' }, 'refused'],
    [{ status: 429, error: { code: 'insufficient_quota' } }, '429'],
    [{ status: 500, headers: { 'x-should-retry': 'false' } }, '500'],
  ])('%j fails after one request, and runs nothing', async (response, why) => {
    const { ask, cwd, requests } = await provider({ go: [response] }, kind);
    const { status, stderr } = await ask('go').ended;
    expect([status, stderr, requests.length, readdirSync(cwd)]).toEqual([1, expect.stringContaining(why), 1, []]);
  });

  test('a cut-off call is named so, blank text is dropped, and tokens are shown', async () => {
    const go = [{ text: ' \n', calls: [['shell', '{"command":"cat > a']], ending: 'cutOff' }, { text: 'done' }];
    const { ask, results, last } = await provider({ go }, kind);
    const { status, stderr } = await ask('go').ended;
    expect([status, results('go')]).toEqual([0, [expect.stringContaining('cut off by the token limit')]]);
    expect(last('go').items.filter(({ said }) => said)).toEqual([]);
    expect(stderr).toContain('tokens: 8 in (6 cached, 75%), 2 out');
  });

  test('a conversation that is too long is compacted, and resumes that way', async () => {
    let steps = 0;
    const script = (request) => {
      if (JSON.stringify(request.body).length > 70_000) return TOO_LONG;
      if (isSummary(request)) return { text: 'the notes' };
      if (++steps === 1) return { calls: [shell('sleep 30', { background: true })] };
      return steps < 12 ? { calls: [shell(`echo step-${steps}.; seq 9000`)] } : { text: 'done' };
    };
    const { ask, requests, env } = await provider(script, kind);
    expect((await ask('the task').ended).status).toBe(0);
    expect((await ask('more', '--resume').ended).status).toBe(0);
    expect(heard(requests.at(-1))).toMatch(/^the task\n.*the notes.*sleep 30.*more$/s);
    // It learns the limit from the first refusal.
    expect(requests.filter(({ body }) => JSON.stringify(body).length > 70_000)).toHaveLength(1);
    expect(savedText(env)).toContain('step-2.');
  });
});

test('the prefix that Anthropic caches is stable, and has each AGENTS.md from the root down', async () => {
  const { flags, cwd, env, requests } = await provider(
    { go: [{ calls: [shell('cd /')] }, { text: 'done' }] },
    'anthropic',
  );
  const secret = `${tempDir()}/secret`;
  writeFileSync(secret, 'private');
  for (const folder of ['.git', 'a/b']) mkdirSync(`${cwd}/${folder}`, { recursive: true });
  writeFileSync(`${cwd}/AGENTS.md`, '\ufeffouter\r\nrule\r\n');
  symlinkSync(secret, `${cwd}/a/AGENTS.md`);
  writeFileSync(`${cwd}/a/b/AGENTS.md`, 'inner rule');
  const { stderr } = await cli([...flags, '-p', 'go'], { cwd: `${cwd}/a/b`, env }).ended;
  const [first, second] = requests.map(({ body }) => body);
  expect(first.system).toMatchObject([
    { cache_control: {}, text: expect.stringMatching(/\nouter\nrule\n.*inner rule$/s) },
  ]);
  expect([second.system, second.tools]).toEqual([first.system, first.tools]);
  expect(second.messages.at(-1).content.at(-1)).toHaveProperty('cache_control');
  expect([first.system[0].text.includes('private'), stderr]).toEqual([
    false,
    expect.stringContaining('outside the repository'),
  ]);
});

test('a conversation in use is not resumed', async () => {
  const { ask } = await provider({ go: [{ text: 'thinking', midway: 'stall' }] });
  await ask('go').until('thinking');
  expect(await ask('too', '--resume').ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('another agent'),
  });
});

test('--json gives events, and the model is warned once of its workers', async () => {
  const go = [{ calls: [shell('sleep 30', { background: true })] }, { text: 'one' }, { text: 'two' }];
  const { ask, last } = await provider({ go });
  const { status, stdout } = await ask('go', '--json').ended;
  const events = stdout.trim().split('\n').map(JSON.parse);
  expect([status, events.at(-1)]).toEqual([0, { type: 'end', agent: 'a0', reason: 'answered', text: 'two' }]);
  expect(events.map(({ type }) => type).slice(0, 3)).toEqual(['usage', 'call', 'result']);
  expect(heard(last('go'))).toMatch(/will stop these workers.*sleep 30/s);
});

test('each response starts a line', async () => {
  const { ask } = await provider({
    go: [{ calls: [shell('sleep 30', { background: true })] }, { text: 'one' }, { text: 'two' }],
  });
  expect((await ask('go').ended).stdout).toBe('one\ntwo\n');
});

test("a background sub-agent has the workers' lifetime", async () => {
  const { ask, last } = await provider({
    go: [{ calls: [['agent', { prompt: 'slow', background: true }]] }, { text: 'waiting' }, { text: 'done' }],
    slow: [{ text: 'hm', midway: 'stall' }],
  });
  expect((await ask('go', '--worker-lifetime', '1s').ended).status).toBe(0);
  expect(heard(last('go'))).toContain('end of its lifetime');
});

describe.runIf(hasTmux)('on a terminal', () => {
  async function talk(script, ...more) {
    const server = await provider(script);
    const screen = await terminal(server.env);
    screen.type(`"${process.execPath}" "${CLI}" ${[...server.flags, ...more].join(' ')}; echo "status $?"`);
    await screen.until('you>');
    return { ...server, screen, touch: (name) => writeFileSync(`${screen.cwd}/${name}`, '') };
  }
  const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;

  test("typed text is read after the running call, and a worker's end wakes the agent", async () => {
    const go = [
      { calls: [shell(waitFor('a')), shell(waitFor('b'), { background: true })] },
      { text: 'resting' },
      { text: 'woken' },
    ];
    const { screen, touch, requests } = await talk({ go });
    screen.type('go');
    await screen.until('$ until');
    screen.type('use tabs');
    await screen.until('you> use tabs');
    touch('a');
    await screen.until('resting');
    expect(requests[1].items.at(-1)).toEqual({ user: 'use tabs' });
    touch('b');
    await screen.until('woken');
    expect(requests[2].items.at(-1).user).toMatch(/^\[w\d+/);
  });

  test('Esc during /compact loses nothing', async () => {
    let steps = 0;
    const script = (request) =>
      isSummary(request)
        ? { text: 'x', midway: 'stall' }
        : ++steps < 5
          ? { calls: [shell('seq 2000 | xargs')] }
          : { text: `answer ${steps}` };
    const { screen, requests } = await talk(script);
    screen.type('go');
    await screen.until('answer 5');
    screen.type('/compact');
    await expect.poll(() => requests.some(isSummary)).toBe(true);
    screen.press('Escape');
    await screen.until('Interrupted');
    screen.type('again');
    await screen.until('answer 6');
    expect(requests.at(-1).items.filter(({ result }) => result)).toHaveLength(4);
  });

  test('500 steps, with sub-agents, compactions and Esc, replay cleanly and leave nothing', {
    timeout: 90_000,
  }, async () => {
    let [steps, seed, largest] = [0, 7, 0];
    const random = () => {
      seed = (seed * 48271) % 2147483647;
      return seed % 100;
    };
    const script = (request) => {
      largest = Math.max(largest, JSON.stringify(request.body).length);
      if (isSummary(request)) return { text: 'notes' };
      if (request.task === 'help') return request.items.length > 1 ? { text: 'helped' } : { calls: [shell('true')] };
      if (++steps === 1) return { calls: [shell(sleeper('pid'), { background: true })] };
      if (steps > 500) return { text: 'all over' };
      const roll = random();
      if (roll < 2) {
        session.screen.press('Escape');
        void request.closed.then(() => session.screen.type('go on'));
        return { midway: 'stall' };
      }
      return { calls: [roll < 10 ? ['agent', { prompt: 'help', background: roll < 5 }] : shell('seq 200 | xargs')] };
    };
    const session = await talk(script, '--journal', 'j', '--context-tokens', '10000');
    const { screen } = session;
    screen.type('go');
    const pid = await pidIn(screen.cwd, 'pid');
    await expect.poll(() => steps, { timeout: 80_000 }).toBeGreaterThan(500);
    await screen.until('all over');
    screen.type('/exit');
    await screen.until('status 0');
    await expectCleanJournal(`${screen.cwd}/j`);
    expect([isAlive(pid), largest < 60_000]).toEqual([false, true]);
  });
});
