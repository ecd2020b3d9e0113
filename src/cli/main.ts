import { fileURLToPath } from 'node:url';
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { failure } from '../effects/errors.ts';
import { say } from '../hosts/render.ts';
import { HostError } from '../hosts/script.ts';
import { addAgent, addMcp } from './agent.ts';
import { addCheck, addReplay } from './check.ts';
import { addInspect } from './inspect.ts';
import { addRepl } from './repl.ts';
import { addRun } from './run.ts';

const USAGE_ERROR = 2;

const program = new Command('turnscope')
  .description(manifest.description)
  .version(manifest.version)
  .enablePositionalOptions()
  .exitOverride()
  .addHelpText('after', "\nExample:\n  turnscope run --timeout 30 -c 'npm test'");

addRepl(program);
addRun(program);
addAgent(program);
addMcp(program, manifest.version);
addCheck(program);
addReplay(program);
addInspect(program);

program
  .command('doctor')
  .description('try each guarantee on this machine, and say why any does not hold')
  .addHelpText('after', '\nIt exits with 1 if an essential guarantee fails.\n\nExample:\n  turnscope doctor')
  .action(async () => {
    const { runDoctor } = await import('../hosts/doctor/doctor.ts');
    process.exitCode = await runDoctor(fileURLToPath(import.meta.url));
  });

// A reader that has gone, as in `| head` or a closed terminal, wants no more output and no complaint. Any other failure
// loses output, so it must not end as a success.
// Node makes each stream on first use, at a cost that `run` usually avoids.
for (const name of ['stdout', 'stderr'] as const) {
  const open = Object.getOwnPropertyDescriptor(process, name)?.get as () => NodeJS.WriteStream;
  let stream: NodeJS.WriteStream | undefined;
  let reported = false;
  const onError = (error: NodeJS.ErrnoException): void => {
    if (error.code === 'EPIPE' || error.code === 'EIO' || reported) return;
    reported = true;
    if (name === 'stdout') say(failure('cannot write to stdout', error).message);
    process.once('exit', (status) => {
      process.exitCode = status || 1;
    });
  };
  Object.defineProperty(process, name, { get: () => (stream ??= open().on('error', onError)) });
}

program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) say((error as Error).message);
  if (error instanceof HostError) process.exitCode = error.status;
  else process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : USAGE_ERROR;
});
