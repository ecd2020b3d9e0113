// A worker starts, a foreground tree with an escapee hits its deadline, its output is kept,
// the worker lives, and close leaves nothing.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createShell } from 'turnscope';

/** Asks the system, not turnscope. A zombie is dead. */
function state(pid) {
  const alive = existsSync('/proc/self')
    ? existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'))
    : /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout);
  return `pid ${pid} is ${alive ? 'alive' : 'gone'}`;
}

const shell = createShell();

const server = shell.spawn('echo "listening as $$"; while sleep 0.1; do echo tick; done', { name: 'server' });
const { match: serverPid } = await server.wait({ until: /(?<=listening as )\d+/ });
console.log(`1. A worker starts: ${state(serverPid)}`);

const source = `set -m                      # gives the next job a process group of its own
(trap '' TERM; exec sleep 300) &
echo "escapee $!"
echo 'half-way through the build'
sleep 300`;
console.log(`\n2. A turn with a 500 ms timeout starts a child that leaves its group and ignores SIGTERM:\n`);
console.log(source.replace(/^/gm, '     '));
const turn = await shell.run(source, { timeoutMs: 500 });
const [escapeePid] = turn.stdout.match(/\d+/);
console.log(`\n   cause: ${turn.cause}, status: ${turn.status}, output kept: ${JSON.stringify(turn.stdout)}`);
console.log(`   the escapee: ${state(escapeePid)}`);

console.log(
  `\n3. The worker was spared: ${state(serverPid)}, after ${server.read().text.match(/tick/g)?.length} ticks`,
);

await shell.close();
console.log(`\n4. After close: ${state(serverPid)}, and ${shell.workers().length} workers are left`);
