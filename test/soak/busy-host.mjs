// A host that never rests, as a process or as a thread. Its arguments are a backend, and a workspace if it is to use the sandbox.
import { createShell } from 'turnscope';

const [backend, workspace] = process.argv.slice(2);
const options = { backend, graceMs: 20 };
const [bash, ral] = [createShell(options), createShell({ ...options, language: 'ral' })];
const confined = workspace && createShell({ ...options, profile: 'workspace', cwd: workspace });
console.log('started');
for (;;) {
  bash.spawn('setsid sleep 60 & sleep 60');
  if (backend === 'native') bash.spawn("trap '' HUP; sleep 60 | cat", { terminal: true });
  await Promise.all([
    bash.run("trap '' TERM; (sleep 60 &); sleep 60 | cat", { timeoutMs: 15 }),
    ral.run('^sleep 60 | cat', { timeoutMs: 10 }),
    ral.run('spawn { ^sleep 60 }', { limits: { processes: 5 } }),
    bash.fork().run('set -m; sleep 60 &'),
    confined?.run('setsid sleep 60 &'),
  ]);
}
