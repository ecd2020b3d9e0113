import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { check, quantile, race, report, timed } from './measure.mjs';

/** The same work in each language, and what it must print. */
const WORK = {
  'An arithmetic loop': {
    ral: 'let loop = { |i s| if $[$i < 300000] { loop $[$i + 1] $[($s + $i * 3) % 1000003] } else { $s } }; echo !{loop 0 0}',
    bash: 's=0; for ((i = 0; i < 300000; i++)); do s=$(((s + i * 3) % 1000003)); done; echo $s',
  },
  'List work': {
    ral: 'seq 0 200000 | map { |x| $[$x * 7] } | filter { |x| $[$x % 3 == 0] } | sum | { |total| echo $total }',
    bash: 'a=(); for ((i = 0; i < 200000; i++)); do a+=($((i * 7))); done; b=(); for x in "${a[@]}"; do ((x % 3 == 0)) && b+=($x); done; s=0; for x in "${b[@]}"; do ((s += x)); done; echo $s',
  },
  'String work': {
    ral: `seq 0 50000 | map { |n| upper !{replace-all '-' _ "item-$(n)-name"} } | filter { |s| match '7_N' $s } | intercalate ' ' | length | { |n| echo $n }`,
    bash: 'a=(); for ((i = 0; i < 50000; i++)); do s="item-$i-name"; s=${s//-/_}; s=${s^^}; [[ $s =~ 7_N ]] && a+=("$s"); done; s="${a[*]}"; echo ${#s}',
  },
};

const BUSY = {
  'a tight loop': 'let spin = { spin }; spin',
  'a huge seq': 'seq 0 2000000000',
  'a map': 'let xs = seq 0 1000000; for $xs { |_| map $str $xs }',
  'a runaway regex': `match '(a+)+$' ${'a'.repeat(60)}b`,
};

export default {
  async 'ral-program'() {
    const [shell, portable] = [undefined, 'portable'].map((backend) => createShell({ language: 'ral', backend }));
    let serial = 0;
    const sampler = (run) => () =>
      timed(async () => check(Number(await run(String(++serial))) === serial, 'one program'));
    const contenders = {
      turnscope: sampler(async (n) => (await shell.run(`^echo ${n}`)).stdout),
      'turnscope, portable': sampler(async (n) => (await portable.run(`^echo ${n}`)).stdout),
      execa: sampler(async (n) => (await execa('echo', [n])).stdout),
    };
    report(
      'A ral turn that runs one program, 20 ms between calls',
      '2x execa',
      await race(contenders, { blocks: 8, blockSize: 25, pauseMs: 20 }),
    );
    report('The same back to back', '2x execa', await race(contenders, { blocks: 8, blockSize: 100 }));
    await Promise.all([shell.close(), portable.close()]);
  },

  async 'ral-compute'() {
    const shell = createShell({ language: 'ral' });
    for (const [title, work] of Object.entries(WORK)) {
      const { stdout: expected } = await execa('bash', ['-c', work.bash]);
      const contenders = {
        ral: () => timed(async () => check((await shell.run(work.ral)).stdout === `${expected}\n`, title)),
        bash: () => timed(() => execa('bash', ['-c', work.bash])),
      };
      report(title, '10x bash', await race(contenders, { blocks: 5 }));
    }
    await shell.close();
  },

  async 'ral-cancel'() {
    const shell = createShell({ language: 'ral' });
    console.log('\nFrom a ral deadline to the return (goal: about 10 ms)');
    for (const [name, source] of Object.entries(BUSY)) {
      const late = [];
      for (let timeoutMs = 50; timeoutMs < 250; timeoutMs += 10) {
        late.push(
          (await timed(async () => check((await shell.run(source, { timeoutMs })).cause === 'deadline', name))) -
            timeoutMs,
        );
        await sleep(10);
      }
      console.log(
        `  ${name.padEnd(28)} median ${quantile(late, 0.5).toFixed(2).padStart(9)} ms   worst ${quantile(late, 1).toFixed(2).padStart(7)} ms`,
      );
    }
    await shell.close();
  },

  async 'ral-growth'() {
    const shell = createShell({ language: 'ral' });
    const script = (lines) =>
      Array.from({ length: lines }, (_, n) => `let x${n} = [a: $[${n} + 1], b: "v${n}"]`).join('\n');
    const sizes = {
      'lines of script': [1000, script],
      'list elements': [100_000, (n) => `seq 0 ${n} | map $str | sort-list | length`],
      'bytes through a pipeline': [10_000_000, (n) => `head -c ${n} /dev/zero | from-bytes | to-bytes | wc -c`],
    };
    for (const [what, [size, source]] of Object.entries(sizes)) {
      const at = (n) => [
        `${n.toLocaleString('en-US')}`,
        () => timed(async () => check((await shell.fork().run(source(n))).status === 0, what)),
      ];
      report(`ral, by ${what}`, 'about 10x', await race(Object.fromEntries([at(size), at(10 * size)]), { blocks: 5 }));
    }
    await shell.close();
  },
};
