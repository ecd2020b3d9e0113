import { setTimeout as sleep } from 'node:timers/promises';
import { createShell } from 'turnscope';
import { check, race, report, timed } from './measure.mjs';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const turn = (shell, source) => () => timed(async () => check((await shell.run(source)).stdout === 'ok\n', 'a turn'));
const bySize = (sizes, unit, make) => Object.fromEntries(sizes.map((size) => [`${size} ${unit}`, make(size)]));

async function withWorkers(count) {
  const shell = createShell();
  const workers = times(count, () => shell.spawn('echo up; exec sleep 600'));
  for (const worker of workers) check((await worker.wait({ until: /up/ })).reason === 'matched', 'a worker starts');
  return shell;
}

export default {
  /** One shell at a time, since every process on the machine adds to the cost of reading the process table. */
  async 'growth-workers'() {
    const [turns, closes] = [{}, {}];
    for (const count of [0, 100, 1000]) {
      const shell = await withWorkers(count);
      const name = `${count} live workers`;
      Object.assign(turns, await race({ [name]: turn(shell, 'echo ok') }, { blocks: 4, blockSize: 25, pauseMs: 20 }));
      const ms = await timed(() => shell.close());
      if (count > 0) closes[name] = [ms];
    }
    report('A turn among workers', 'within 2x', turns);
    report('Cancelling them all, once', 'about 10x', closes);
  },

  async growth() {
    const shell = createShell();
    const children = (count) => async () => {
      const stop = new AbortController();
      const source = `for ((i = 0; i < ${count}; i++)); do sleep 600 & done; echo up; wait`;
      let running;
      await new Promise((onOutput) => {
        running = shell.run(source, { signal: stop.signal, onOutput });
      });
      await sleep(200);
      return timed(() => Promise.all([running, stop.abort()]));
    };
    report(
      "Cancelling one turn's children",
      'about 10x',
      await race(bySize([100, 1000], 'children', children), { blocks: 3 }),
    );

    const inFork = async () => {
      const fork = shell.fork();
      await turn(fork, 'echo ok')();
      await fork.close();
    };
    const forks = (count) => () => timed(() => Promise.all(times(count, inFork)));
    report(
      'Forks at once, each with a turn',
      'about 10x',
      await race(bySize([10, 100], 'forks', forks), { blocks: 5 }),
    );

    const carrying = (count) => {
      const fork = shell.fork();
      fork.run(
        times(
          count,
          (n) => `f${n}() { local a=$1; if [[ $a ]]; then echo "$a" | tr a-z A-Z; else return ${n % 9}; fi; }`,
        ).join('\n'),
      );
      return turn(fork, 'x=$RANDOM; echo ok');
    };
    report(
      'A turn that carries functions',
      'under 10x',
      await race(bySize([30, 300], 'functions', carrying), { blocks: 4, blockSize: 20, pauseMs: 20 }),
    );

    const line = ': some words that are parsed and then thrown away, as in a script\n';
    const source = (megabytes) => turn(shell, `${line.repeat((megabytes * 1e6) / line.length)}echo ok`);
    report('A long source', 'about 10x', await race(bySize([1, 10], 'MB', source), { blocks: 3 }));
    await shell.close();
  },
};
