import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { pidIn, provider, shell, sleeper } from '../support/agents.js';
import { CLI } from '../support/hosts.js';
import { isAlive } from '../support/shells.js';
import { terminal } from '../support/terminal.js';
import { hasSandbox, hasTmux } from '../support/tools.js';

const agent = (prompt, more) => ['agent', { prompt, ...more }];
const waitFor = (name) => shell(`until [ -s ${name} ]; do sleep 0.02; done`);
const gone = (name) => shell(`ps -o stat= -p $(cat ${name}) | grep -v Z || echo gone`);

test.each([
  ['reply', { calls: [['reply', { answer: 'found' }], shell('touch late')] }],
  ['a plain answer', { text: 'found' }],
])('%s ends a sub-agent, and reaps its descendants', async (_, ending) => {
  const { ask, results, cwd } = await provider({
    go: [{ calls: [shell('x=inherited'), agent('child'), gone('pid'), shell('echo $x')] }, { text: 'done' }],
    child: [
      { calls: [shell('echo $x; x=changed'), agent('grandchild', { background: true }), waitFor('pid')] },
      ending,
    ],
    grandchild: [{ calls: [shell(sleeper('pid'))] }],
  });
  expect((await ask('go').ended).status).toBe(0);
  expect(results('child')[0]).toMatch(/^inherited/);
  expect(results('go').slice(1)).toEqual(['found', 'gone\n[exit status 0]', 'inherited\n[exit status 0]']);
  expect(existsSync(`${cwd}/late`)).toBe(false);
});

test('agents lists the subtree, and agent_cancel stops both the loops and the commands', async () => {
  const { ask, results, last } = await provider({
    go: [
      {
        calls: [
          agent('child', { background: true }),
          waitFor('pid'),
          ['agents', {}],
          ['agent_cancel', { id: 'a1' }],
          gone('pid'),
          ['agents', {}],
        ],
      },
      { text: 'done' },
    ],
    child: [{ calls: [agent('grandchild')] }],
    grandchild: [{ calls: [shell(sleeper('pid'))] }],
  });
  expect((await ask('go').ended).status).toBe(0);
  expect(results('go').slice(2)).toEqual([
    'a1: child\n  a2: grandchild',
    '[a1 was stopped, with its sub-agents]',
    'gone\n[exit status 0]',
    'No sub-agent is working.',
  ]);
  expect([last('child').items.length, last('grandchild').items.length]).toEqual([1, 1]);
});

test('depth and number are bounded', async () => {
  const deeper = (next) => [{ calls: [agent(next)] }, { text: 'up' }];
  const { ask, results } = await provider({
    go: [{ calls: [agent('1'), shell(':'), ...Array(17).fill(agent('idle', { background: true }))] }, { status: 401 }],
    1: deeper('2'),
    2: deeper('3'),
    3: deeper('4'),
    idle: Array(17).fill({ midway: 'stall' }),
  });
  await ask('go').ended;
  expect(results('3')).toEqual(['sub-agents may go only 3 deep']);
  expect(results('go').filter((result) => result.includes('at most 16'))).toHaveLength(1);
});

test.runIf(hasSandbox)("a sub-agent has its parent's grant, or less", async () => {
  const { ask, cwd } = await provider({
    go: [{ calls: [agent('reader', { read_only: true }), agent('writer')] }, { text: 'done' }],
    reader: [{ calls: [agent('deeper')] }, { text: 'ok' }],
    deeper: [{ calls: [shell('touch denied')] }, { text: 'ok' }],
    writer: [{ calls: [shell('touch allowed')] }, { text: 'ok' }],
  });
  expect((await ask('go', '--profile', 'workspace').ended).status).toBe(0);
  expect(['denied', 'allowed'].map((name) => existsSync(`${cwd}/${name}`))).toEqual([false, true]);
});

describe.runIf(hasTmux)('at a terminal', () => {
  async function converse(script) {
    const server = await provider(script);
    const session = await terminal(server.env);
    session.type(`${process.execPath} ${CLI} ${server.flags.join(' ')}; echo "left $?"`);
    await session.until(/you>$/);
    return { ...server, ...session };
  }

  test('Esc kills a grandchild agent, spares and names what is detached, and does not reach the next prompt', async () => {
    const { type, press, until, cwd, last, requests } = await converse({
      go: [
        {
          text: 'Starting.',
          calls: [
            shell(sleeper('server'), { background: true }),
            agent('aside', { background: true }),
            agent('child'),
            shell('touch late'),
          ],
        },
        { calls: [shell('echo fresh')] },
        { text: 'first answer' },
        { text: 'second answer' },
      ],
      child: [{ calls: [agent('grandchild')] }],
      grandchild: [{ calls: [shell(sleeper('pid'))] }],
      aside: [{ calls: [waitFor('release')] }, { text: 'the aside' }],
    });
    type('go');
    const [server, pid] = [await pidIn(cwd, 'server'), await pidIn(cwd, 'pid')];
    await until(/Starting\..*\[a3\] +partial/s);
    press('Escape');
    await until(/Interrupted\.\nStill running.*\n +w\d+: sh -c.*\n +a1: aside\nyou>$/);
    expect([isAlive(pid), isAlive(server), existsSync(`${cwd}/late`)]).toEqual([false, true, false]);
    expect(requests.filter(({ task }) => task.endsWith('child'))).toHaveLength(2);

    writeFileSync(`${cwd}/release`, 'now');
    await until('a1 has finished');
    type('more');
    await until(/fresh.*first answer.*you>$/s);
    type('and more');
    await until(/second answer.*you>$/s);
    expect(last('go').items.filter(({ user }) => user?.includes('the aside'))).toHaveLength(1);
    type('/exit');
    await until('left 0');
    expect(isAlive(server)).toBe(false);
  });

  test('/clear reaps everything and drops late results, and Esc, Ctrl-C and SIGINT still work afterwards', async () => {
    const { type, press, until, hostPid, cwd, last } = await converse({
      go: [{ calls: [shell('x=old'), agent('aside', { background: true })] }, { text: 'started' }],
      aside: [{ calls: [shell(sleeper('aside'))] }],
      new: ['Escape', 'C-c', 'SIGINT'].map((name) => ({
        calls: [shell(`echo "x=$x"; ${sleeper(name)}`)],
      })),
    });
    type('go');
    const aside = await pidIn(cwd, 'aside');
    await until(/started\n.*you>$/s);
    type('/clear');
    await until(/Cleared\.\nyou>$/);
    expect(isAlive(aside)).toBe(false);
    for (const [index, name] of ['Escape', 'C-c', 'SIGINT'].entries()) {
      type('new');
      const pid = await pidIn(cwd, name);
      if (name === 'SIGINT') process.kill(hostPid(), name);
      else press(name);
      await until(new RegExp(`(Interrupted\\.\\nyou>.*){${index + 1}}`, 's'));
      expect(isAlive(pid)).toBe(false);
    }
    expect(last('new').items.flatMap(({ user }) => user ?? [])).toEqual(['new', 'new', 'new']);
    expect(last('new').items[2].result).toMatch(/^x=\n/);
  });
});
