import { type Program, spareDescriptors, type Wiring } from '../backends/backend.ts';

export interface Stage {
  /** Undefined for one that cannot start. It then fails with 127, and the others run. */
  readonly path: string | undefined;
  readonly argv: readonly [string, ...string[]];
  readonly stderr: 'shared' | 'stdout' | 'null';
}

/**
 * Processes can share a group only if they have one sid, so a pipeline needs one leader to start them all.
 * That is `sh`, given the commands as arguments and never as text. Each stage reports its status on
 * the control channel. The shells outlast SIGINT so that the stages can handle it, and then pass it on.
 */
export function pipelineProgram(
  stages: readonly Stage[],
  place: Pick<Program, 'env' | 'cwd'>,
  wiring: Wiring,
): Program {
  const [control, errors] = spareDescriptors(wiring, 2) as [number, number];
  if (errors > 9) throw new Error('a pipeline needs two of the descriptors 3 to 9 to be free');
  const redirects = { shared: `2>&${errors}`, stdout: '2>&1', null: '2>/dev/null' };
  const args: string[] = [];
  const commands = stages.map(({ path, argv, stderr }, index) => {
    const words = path === undefined ? [] : argv.map((arg) => `"\${${args.push(arg)}}"`);
    const run =
      path === undefined ? 'exit 127' : `exec ${words.join(' ')} ${redirects[stderr]} ${control}>&- ${errors}>&-`;
    return `{ trap : INT; (${run}); set -- $?; echo ${index} $1 >&${control}; exit $1; }`;
  });
  const script = `trap '[ $? = 130 ] && trap - INT && kill -INT $$' INT; exec ${errors}>&2 2>/dev/null; ${commands.join(' | ')}`;
  return { path: '/bin/sh', argv: ['sh', '-c', script, 'sh', ...args], ...place, control: true };
}

/** By stage. One that never reported is undefined. */
export function parseStatuses(report: string): (number | undefined)[] {
  const statuses: number[] = [];
  for (const [, index, status] of report.matchAll(/^(\d+) (\d+)$/gm)) statuses[Number(index)] = Number(status);
  return statuses;
}
