import { type Command, Option } from 'commander';
import type { CheckFlags } from '../hosts/check.ts';
import { parseCount } from './shared.ts';

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('model-check your harness in FILE, or else the production machines, in every interleaving')
    .argument('[file]', 'a module whose default export is a harness')
    .option('--schedule <steps>', "run only this one of the harness's schedules")
    .option('--deep', 'allow one more host action in each scenario')
    .option('--scenario <name>', 'check only this scenario')
    .option('--max-states <count>', 'stop a scenario growing at this many states', parseCount)
    .option('--json', 'print the result as JSON')
    .option('--list-faults', 'print the names of the bugs that --fault can put back')
    .option('--fault <name>', 'put a bug back, and show the shortest run that exposes it')
    .option('--journal <file>', 'save the counterexample, if there is one, as a journal')
    .addHelpText(
      'after',
      '\nIt exits with 1 on a violation.\n\nExample:\n  turnscope check --fault collateral-kill --journal bug.jsonl',
    )
    .action(async (file: string | undefined, flags: CheckFlags & { schedule?: string }, command: Command) => {
      const own = file === undefined ? ['schedule'] : ['deep', 'scenario', 'maxStates', 'listFaults', 'fault'];
      const stray = command.options.find(
        (option) => own.includes(option.attributeName()) && option.attributeName() in flags,
      );
      if (stray) command.error(`${stray.long} ${file === undefined ? 'needs' : 'cannot go with'} a FILE`);
      if (file !== undefined) {
        process.exitCode = await (await import('../hosts/explore.ts')).runExplore(file, flags);
        return;
      }
      const { runCheck } = await import('../hosts/check.ts');
      process.exitCode = runCheck(flags);
    });
}

export function addReplay(program: Command): void {
  program
    .command('replay')
    .description('fold a journal through the machines, check the invariants, and say why each signal was sent')
    .argument('<file>', 'a journal')
    .option('--all', 'show every event')
    .addOption(new Option('-q, --quiet', 'show only violations and the summary').conflicts('all'))
    .addHelpText(
      'after',
      `
It exits with 1 on a violation, and with 2 for a file that it cannot read.

Example:
  turnscope run --journal run.jsonl --timeout 1 -c 'sleep 5'; turnscope replay run.jsonl`,
    )
    .action(async (file: string, { all, quiet }: { all?: boolean; quiet?: boolean }) => {
      const { runReplay } = await import('../hosts/replay.ts');
      process.exitCode = await runReplay(file, all ? 'all' : quiet ? 'summary' : 'notable');
    });
}
