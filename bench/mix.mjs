// Work as agents send it: varied, with changes of state, and many shells at once.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { explore } from 'turnscope/check';
import { connectTools, createTools } from 'turnscope/tools';
import { CHANGE, check, race, report, samplers, timed } from './measure.mjs';
import { peers } from './peers.mjs';

/** Each ends by printing its number. */
const MIX = [
  ...CHANGE,
  (n) => `cd /usr && export STEP=${n}; echo $STEP`,
  (n) => `ls /usr >/dev/null; echo ${n}`,
  (n) => `grep -c root /etc/passwd | wc -l >/dev/null && echo ${n}`,
  (n) => `f() { echo "$1"; }; for i in 1 2 3; do :; done; f ${n}`,
  (n) => `cat <<'EOF'\n${n}\nEOF`,
];
const PAUSED = { blocks: 8, blockSize: 24, pauseMs: 20 };
const BACK_TO_BACK = { blocks: 8, blockSize: 96 };
const stdoutOf = ({ data }) => ({ stdout: data.output });

/** About as many functions and bytes as nvm has, for a machine without it. */
const LIKE_NVM = Array.from(
  { length: 118 },
  (_, n) => `lib${n}() { ${`if [ -n "\${1-}" ]; then local name="$1"; eval "lib${n} \\$name"; fi; `.repeat(16)} }`,
).join('\n');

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
    report('A mix of small commands, 20 ms between calls', '2x execa', await race(samplers(all, MIX), PAUSED));
    report('A change of state alone', '3x execa', await race(samplers(two), PAUSED));
    report('The same back to back', '2x execa by the mean', await race(samplers(two), BACK_TO_BACK));
    report('The mix, back to back', 'none', await race(samplers(two, MIX), BACK_TO_BACK));
    const lists = { ...ours, execa: ([program, ...args]) => execa(program, args) };
    report('An argument list', '2x execa', await race(samplers(lists, [(n) => ['expr', String(n)]]), PAUSED));
    await Promise.all([shell.close(), tools.close(), far.close()]);
  },

  async sourced() {
    const nvm = `${process.env.NVM_DIR ?? `${homedir()}/.nvm`}/nvm.sh`;
    const hook = await execa('conda', ['shell.bash', 'hook'], { reject: false });
    const libraries = [
      existsSync(nvm) ? ['nvm', `. '${nvm}'`] : ["functions of nvm's size", LIKE_NVM],
      ...(hook.failed ? [] : [["conda's hook", hook.stdout]]),
    ];
    for (const [name, source] of libraries) {
      const shell = createShell();
      await shell.run(source);
      check((await shell.run('declare -F')).stdout !== '', `the functions of ${name}`);
      const runners = { turnscope: (text) => shell.run(text), 'execa, with nothing sourced': peers.execa };
      report(`A change of state after ${name}`, '2x execa', await race(samplers(runners), PAUSED));
      await shell.close();
    }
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
      await race(samplers(runners), { blocks: 2, blockSize: 8, pauseMs: 100 }),
    );
    await Promise.all(shells.map(([, shell]) => shell.close()));
  },

  async 'tools-flood'() {
    const command = "yes 'a line of a build log, of about the usual length' | head -c 1G";
    const tools = createTools();
    await tools.call('shell', { command: 'true' });
    const rssBefore = process.memoryUsage.rss();
    const contenders = {
      turnscope: () => timed(async () => check((await tools.call('shell', { command })).data.outputFile, 'stored')),
      child_process: () => timed(() => once(spawn('bash', ['-c', command]).stdout.resume(), 'close')),
    };
    await contenders.turnscope();
    const growth = `The first call grew the host by ${Math.round(process.resourceUsage().maxRSS / 1024 - rssBefore / 2 ** 20)} MiB (goal: under 100)`;
    report(
      '1 GiB of output through the tools',
      'as fast as a bare drain',
      await race(contenders, { blocks: 4 }),
      growth,
    );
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
