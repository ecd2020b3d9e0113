import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import { createShell } from 'turnscope';
import { check, inFolder, race, report, samplers, timed } from './measure.mjs';

const PAUSED = { blocks: 6, blockSize: 20, pauseMs: 20 };

let serial = 0;

const onNodePty = (source) =>
  new Promise((resolve) => {
    let text = '';
    const child = pty.spawn('bash', ['-c', source], { cols: 120, rows: 40 });
    child.onData((data) => (text += data));
    child.onExit(() => resolve({ stdout: text }));
  });

export default {
  async terminal() {
    const shell = createShell();
    const turns = samplers({ turnscope: (source) => shell.run(source, { terminal: true }), 'node-pty': onNodePty });
    report('A small turn on a terminal, 20 ms between calls', '2x node-pty', await race(turns, PAUSED));

    const python = shell.spawn('python3 -q', { terminal: true });
    await python.wait({ input: true });
    await inFolder(async (folder) => {
      const tmux = (...args) =>
        execFileSync('tmux', ['-f', '/dev/null', '-S', `${folder}/s`, ...args], { encoding: 'utf8' });
      tmux('new-session', '-d', '-x', '120', '-y', '40', 'python3 -q');
      while (!tmux('capture-pane', '-p').includes('>>>')) await sleep(10);
      const line = (send) => () => timed(() => send(`${++serial} * 7`, `\n${serial * 7}\n>>>`));
      const lines = {
        turnscope: line(async (typed, answer) => {
          python.write(`${typed}\n`);
          await python.wait({ input: true });
          check((await python.screen()).text.endsWith(answer), "python's answer");
        }),
        tmux: line(async (typed, answer) => {
          tmux('send-keys', typed, 'Enter');
          while (!tmux('capture-pane', '-p').trimEnd().endsWith(answer));
        }),
      };
      report('A line to python and its answer', '3x tmux', await race(lines, { ...PAUSED, pauseMs: 5 }));
      tmux('kill-server');
    });

    const delays = [];
    for (let round = 0; round < 30; round++) {
      python.write(`import time; time.sleep(0.${100 + round}); print(time.time())\n`);
      await python.wait({ input: true });
      const noticedAt = performance.timeOrigin + performance.now();
      delays.push(noticedAt - 1000 * (await python.screen()).text.split('\n').at(-2));
    }
    console.log(`A prompt after a pause is noticed within ${Math.max(...delays).toFixed(1)} ms (goal: 20)`);

    const before = process.cpuUsage();
    await sleep(2000);
    const { user, system } = process.cpuUsage(before);
    console.log(`An idle terminal, for 2 s: ${((user + system) / 1000).toFixed(1)} ms of the host's CPU`);
    await shell.close();
  },
};
