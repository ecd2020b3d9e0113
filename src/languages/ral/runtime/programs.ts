import type { Channel, Job } from '../../port.ts';
import type { Span } from '../syntax/source.ts';
import { RETURNS, type Site, type Steps, TAKES_STDERR, TAKES_STDOUT } from './code.ts';
import type { Context } from './context.ts';
import { Collected, lessNewline, readChunks, SIGPIPE_STATUS, write } from './streams.ts';
import { scalarText } from './text.ts';
import { Cancelled, Failure, isScalar, kindOf, type Value } from './values.ts';

const CANNOT_START = 127;

/** What is known about a program stage before it runs. */
export interface ProgramStage {
  readonly at: Span;
  readonly stderr: Job['stages'][number]['stderr'];
  /** For when there is no such program. */
  hint(): string | undefined;
}

interface Ended {
  readonly status: number;
  readonly signal?: string | null;
}

/** Each step of the child's order is a wait that a cancel does not cut short: the machines end the child. */
function* runJob(context: Context, job: Omit<Job, 'shielded' | 'cwd'>): Steps<Ended[]> {
  const { run, stop, place } = context;
  const child = run.task.processes.startJob({ ...job, cwd: place.cwd, shielded: stop === run.pierce });
  const finish = async (): Promise<Ended[]> => {
    const { exit, startError } = (await (await child.wait()).drain()).collect();
    if (startError)
      throw new Failure(startError.message, { status: CANNOT_START, cmd: job.stages[0]?.argv[0] as string });
    const whole = exit ?? { status: 1 };
    if (job.stages.length === 1) return [whole];
    const statuses = await child.stageStatuses();
    return job.stages.map((_, index) => (statuses[index] === undefined ? whole : { status: statuses[index] }));
  };
  return yield { firm: finish() };
}

function toArgv(values: readonly Value[], at: Span): [string, ...string[]] {
  return values.map((value) => {
    if (!isScalar(value)) {
      throw new Failure(`a program cannot take ${kindOf(value)} as an argument`, {
        at,
        hint: Array.isArray(value) ? 'spread it: ...$list' : undefined,
      });
    }
    const text = scalarText(value);
    if (text.includes('\0')) throw new Failure('an argument cannot contain NUL', { at });
    return text;
  }) as [string, ...string[]];
}

/** The failure that keeps a stage from starting, or its path. */
function locate(context: Context, argv: [string, ...string[]], { at, hint }: ProgramStage): string | Failure {
  const { run, place, env, grant } = context;
  const [cmd] = argv;
  try {
    const path = run.system.resolveProgram(argv, { cwd: place.cwd, env, grant }, run.basePath, run.task.processes.view);
    const problem = cmd.includes('/') ? 'no such program, or it is not executable' : 'command not found';
    return path ?? new Failure(`${cmd}: ${problem}`, { status: CANNOT_START, cmd, at, hint: hint() });
  } catch (denial) {
    return new Failure((denial as Error).message, { cmd, at });
  }
}

/** Runs programs as one pipeline. `commands` has each one's name and arguments. */
export function* runPrograms(
  site: Site,
  stages: readonly ProgramStage[],
  commands: readonly (readonly Value[])[],
): Steps {
  const { context } = site.fiber;
  const { capture } = site;
  const located = stages.map((stage, index) => {
    // A name that is no program is more likely a slip than its arguments are.
    const values = commands[index] as Value[];
    const found = locate(context, toArgv(values.slice(0, 2).filter(isScalar), stage.at), stage);
    return { ...stage, found, argv: toArgv(found instanceof Failure ? values.slice(0, 1) : values, stage.at) };
  });
  if (located.length === 1 && located[0]?.found instanceof Failure) throw located[0].found;

  let captured: Collected | undefined = new Collected();
  const kept = captured;
  // What a program leaves running may go on writing, and that is no longer captured.
  const trap: Channel = context.run.system.sink((bytes) =>
    captured ? captured.add(bytes) : offer(context.stdout, bytes),
  );
  const { cwd } = context.place;
  let ended: Ended[];
  try {
    ended = yield* runJob(context, {
      stages: located.map(({ argv, found, stderr }) => ({
        argv,
        stderr,
        path: typeof found === 'string' ? found : undefined,
      })),
      env: context.env.PWD === cwd ? context.env : { ...context.env, PWD: cwd },
      grant: context.grant,
      stdin: context.stdin,
      stdout: capture & TAKES_STDOUT ? trap : context.stdout,
      stderr: capture & TAKES_STDERR ? trap : context.stderr,
    });
  } finally {
    captured = undefined;
  }
  if (context.stop.stopped) {
    kept.chunks.every((chunk) => offer(context.stdout, chunk));
    throw new Cancelled();
  }
  kept.checkSize();

  for (const [index, { argv, found, at }] of located.entries()) {
    const { status, signal } = ended[index] as Ended;
    if (status === 0 || (status === SIGPIPE_STATUS && index < located.length - 1)) continue;
    for (const chunk of kept.chunks) yield* write(context.stdout, chunk);
    const how = signal ? `was killed by ${signal}` : `exited with status ${status}`;
    throw found instanceof Failure ? found : new Failure(`${argv[0]} ${how}`, { status, cmd: argv[0], at });
  }
  return capture & RETURNS ? lessNewline(yield* kept.text()) : null;
}

/** Writes what can be written without waiting. */
function offer(channel: Channel, bytes: Buffer): boolean {
  try {
    for (let sent = 0, count = 1; sent < bytes.length && count > 0; sent += count)
      count = channel.tryWrite(bytes.subarray(sent));
  } catch {}
  return true;
}

/** Reads a channel to its end. A terminal or the host's own stdin is read by `cat`, which can be cancelled. */
export function* readThrough(context: Context, channel: Channel, onData: (bytes: Buffer) => boolean): Steps<void> {
  if (channel.readable) return yield* readChunks(channel, onData);
  const { system } = context.run;
  const stage = { path: system.findProgram('cat', undefined) ?? '/bin/cat', argv: ['cat'], stderr: 'shared' } as const;
  const streams = { stdin: channel, stdout: system.sink(onData), stderr: context.stderr };
  const [ended] = yield* runJob(context, { stages: [stage], env: {}, grant: system.ambientGrant, ...streams });
  if (context.stop.stopped) throw new Cancelled();
  if (ended?.status !== 0 && ended?.status !== SIGPIPE_STATUS) throw new Failure('the input could not be read');
}
