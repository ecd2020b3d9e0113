// Work as agents send it: varied, with changes of state, and many shells at once.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { explore } from 'turnscope/check';
import { connectTools, createTools } from 'turnscope/tools';
import { check, race, report, timed } from './measure.mjs';
import { peers } from './peers.mjs';

/** Each ends by printing its number. */
const MIX = [
  (n) => `x=$RANDOM; printf '%s\\n' ${n}`,
  (n) => `cd /usr && export STEP=${n}; echo $STEP`,
  (n) => `ls /usr >/dev/null; echo ${n}`,
  (n) => `grep -c root /etc/passwd | wc -l >/dev/null && echo ${n}`,
  (n) => `f() { echo "$1"; }; for i in 1 2 3; do :; done; f ${n}`,
  (n) => `cat <<'EOF'\n${n}\nEOF`,
];
const PAUSED = { blocks: 4, blockSize: 24, pauseMs: 20 };
const stdoutOf = ({ data }) => ({ stdout: data.output });

function samplers(runners, templates = MIX) {
  const sampler = (run) => {
    let serial = 0;
    return () =>
      timed(async () => {
        const n = ++serial;
        check(Number((await run(templates[n % templates.length](n))).stdout) === n, 'a turn');
      });
  };
  return Object.fromEntries(Object.entries(runners).map(([name, run]) => [name, sampler(run)]));
}

export default {
  async mix() {
    const [shell, tools] = [createShell(), createTools()];
    const far = await connectTools({ command: [process.execPath, 'dist/cli.cjs', 'mcp'] });
    const ours = { turnscope: (source) => shell.run(source) };
    const { execa: viaExeca, child_process } = peers;
    const all = {
      ...ours,
      'tools, in the sandbox': (command) => tools.call('shell', { command }).then(stdoutOf),
      'the same over MCP': (command) => far.call('shell', { command }).then(stdoutOf),
      execa: viaExeca,
      child_process,
    };
    const two = { ...ours, execa: viaExeca };
    report('A mix of small commands, 20 ms between calls', '3x execa', await race(samplers(all), PAUSED));
    report('A change of state alone', '3x execa', await race(samplers(two, MIX.slice(0, 1)), PAUSED));
    report('The mix, back to back', '2x execa by the mean', await race(samplers(two), { blocks: 4, blockSize: 60 }));
    const lists = { ...ours, execa: ([program, ...args]) => execa(program, args) };
    report('An argument list', '2x execa', await race(samplers(lists, [(n) => ['expr', String(n)]]), PAUSED));
    await Promise.all([shell.close(), tools.close(), far.close()]);
  },

  async crowd() {
    const many = (count, work) => () => timed(() => Promise.all(Array.from({ length: count }, (_, n) => work(n))));
    const inShell = (options) => async (n) => {
      const shell = createShell(options);
      check(Number((await shell.run(`echo ${n}`)).stdout) === n, 'a turn');
      await shell.close();
    };
    const contenders = { turnscope: many(200, inShell()), execa: many(200, (n) => peers.execa(`echo ${n}`)) };
    report('200 shells at once, each opened, used and closed', '1.5x execa', await race(contenders, { blocks: 3 }));
    report('500 portable shells, once', 'none', { turnscope: [await many(500, inShell({ backend: 'portable' }))()] });
  },

  async variables() {
    const shells = [300, 3000].map((count) => {
      const more = Array.from({ length: count }, (_, index) => [`V${index}`, `value ${index}`]);
      return [`${count} variables`, createShell({ env: { ...process.env, ...Object.fromEntries(more) } })];
    });
    const runners = Object.fromEntries(shells.map(([name, shell]) => [name, (source) => shell.run(source)]));
    report(
      'A turn with many exported variables',
      'about 10x',
      await race(samplers(runners, MIX.slice(0, 1)), { blocks: 2, blockSize: 8, pauseMs: 100 }),
    );
    await Promise.all(shells.map(([, shell]) => shell.close()));
  },

  async 'tools-flood'() {
    const command = "yes 'a line of a build log, of about the usual length' | head -c 1G";
    const tools = createTools();
    const contenders = {
      turnscope: () => timed(async () => check((await tools.call('shell', { command })).data.outputFile, 'stored')),
      child_process: () => timed(() => once(spawn('bash', ['-c', command]).stdout.resume(), 'close')),
    };
    report('1 GiB of output through the tools', 'as fast as a bare drain', await race(contenders, { blocks: 2 }));
    await tools.close();
  },

  async explore() {
    async function harness(world) {
      world.program(/./, { stdout: 'ok\n' });
      const shell = world.createShell();
      world.anytime('Esc', () => shell.interrupt());
      for (const command of ['a', 'b', 'c']) {
        await world.pause('the model');
        await shell.run(command, { timeoutMs: 1000 });
      }
      await shell.close();
    }
    let result;
    const ms = await timed(async () => {
      result = await explore(harness);
    });
    check(result.violations.length === 0, 'no violation');
    console.log(`\nA harness of three turns (goal: 2,000 runs a second): ${Math.round((result.runs / ms) * 1000)}`);
  },
};
