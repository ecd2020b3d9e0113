import type { Program } from '../backends/backend.ts';

interface Stage {
  /** Undefined for one that cannot start. It then fails with 127, and the others run. */
  readonly path: string | undefined;
  readonly argv: readonly [string, ...string[]];
  readonly stderr: 'shared' | 'stdout' | 'null';
}

const STDERR = { shared: '2>&4', stdout: '2>&1', null: '2>/dev/null' };

/**
 * Processes can share a group only within a session, so a pipeline needs one leader to start them all.
 * That is `sh`, given the commands as arguments and never as text. Each stage reports its status on
 * descriptor 3. The shells outlast SIGINT so that the stages can handle it, and then pass it on.
 */
export function pipelineProgram(stages: readonly Stage[], place: Pick<Program, 'env' | 'cwd'>): Program {
  const args: string[] = [];
  const commands = stages.map(({ path, argv, stderr }, index) => {
    const words = path === undefined ? [] : argv.map((arg) => `"\${${args.push(arg)}}"`);
    const run = path === undefined ? 'exit 127' : `exec ${words.join(' ')} ${STDERR[stderr]} 3>&- 4>&-`;
    return `{ trap : INT; (${run}); set -- $?; echo ${index} $1 >&3; exit $1; }`;
  });
  const script = `trap '[ $? = 130 ] && trap - INT && kill -INT $$' INT; exec 4>&2 2>/dev/null; ${commands.join(' | ')}`;
  return { path: '/bin/sh', argv: ['sh', '-c', script, 'sh', ...args], ...place, control: true };
}

/** By stage. One that never reported is undefined. */
export function parseStatuses(report: string): (number | undefined)[] {
  const statuses: number[] = [];
  for (const [, index, status] of report.matchAll(/^(\d+) (\d+)$/gm)) statuses[Number(index)] = Number(status);
  return statuses;
}
