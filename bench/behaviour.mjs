// What each runner does about stopping, with its own timeout, and for execa 10 the option that its docs give for descendants.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { createShell } from 'turnscope';
import { $ } from 'zx';
import { timed } from './measure.mjs';

const timeoutMs = 300;
/** Each sleep ends by itself, so nothing here has to be killed. */
const SLEEP = `sh -c 'echo $$ > pid; exec sleep 3'`;
const CASES = {
  'a timeout, with a grandchild': `${SLEEP} | cat`,
  'a timeout, with one that left through setsid': `setsid -f ${SLEEP}; sleep 3`,
  'a timeout, with SIGTERM ignored': `trap '' TERM; ${SLEEP}; :`,
  'a server started with &': `${SLEEP} &`,
};

export default {
  async behaviour() {
    const cwd = mkdtempSync(join(tmpdir(), 'turn-bench-'));
    const shell = createShell({ cwd });
    const runners = {
      turnscope: (source) => shell.run(source, { timeoutMs }),
      execa: (source) =>
        execa('bash', ['-c', source], { cwd, timeout: timeoutMs, reject: false, killDescendants: true }),
      zx: (source) =>
        $({ cwd, timeout: timeoutMs, nothrow: true, quiet: true })(Object.assign([source], { raw: [source] })),
    };
    const isAlive = () =>
      /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', readFileSync(join(cwd, 'pid'), 'utf8').trim()]).stdout);
    for (const [title, source] of Object.entries(CASES)) {
      console.log(`\n${title} (limit ${timeoutMs} ms; the process would run for 3 s)`);
      for (const [name, run] of Object.entries(runners)) {
        const [ms, alive] = await Promise.all([timed(() => run(source)), sleep(1500).then(isAlive)]);
        console.log(
          `  ${name.padEnd(12)} returns after ${ms.toFixed(0).padStart(5)} ms; at 1.5 s the process is ${alive ? 'alive' : 'dead'}`,
        );
      }
    }
    await shell.close();
    rmSync(cwd, { recursive: true });
  },
};
