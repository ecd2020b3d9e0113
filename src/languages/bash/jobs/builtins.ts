import { quote } from '../quote.ts';
import { type Listed, showJob } from './listing.ts';
import { Job, type JobTable } from './table.ts';

const POLL_MS = 10;
const NO_SUCH_JOB = 127;
const STOPPED_STATUS = 148;

/** One call of a job builtin, by a turn that has inherited jobs. */
export interface Call {
  readonly args: readonly string[];
  readonly table: JobTable;
  /** The turn's own jobs. Their numbers are bash's plus `offset`. */
  readonly own: readonly Listed[];
  readonly offset: number;
  /** Also those that bash no longer lists. */
  readonly seen: ReadonlyMap<number, Listed>;
  readonly hasStartedJobs: boolean;
  readonly inSubshell: boolean;
  /** The turn's bash has ended. */
  isOver(): boolean;
}

const builtin = (name: string, ...args: readonly (string | number)[]): string =>
  ['\\builtin', name, ...args.map((arg) => quote(String(arg)))].join(' ');
const giving = (status: number): string => `(\\builtin exit ${status})`;
const printing = (lines: readonly string[]): string => (lines.length > 0 ? builtin('printf', '%s\\n', ...lines) : ':');
const failing = (message: string, status = 1): string => `${printing([`bash: ${message}`])} >&2; ${giving(status)}`;

/** By rising claim to be the current job. */
function ranked({ table, own }: Call): Listed[] {
  const inherited = table.listed().filter((job) => !own.some(({ number }) => number === job.number));
  const rank = ({ state }: Listed): number => (state === 'Stopped' ? 2 : Number(state === 'Running'));
  return [...inherited, ...own].sort((a, b) => rank(a) - rank(b));
}

/** The job that a pid, or a spec such as %1, %% or %make, names. */
function find(call: Call, spec: string): Listed | undefined {
  if (!spec.startsWith('%'))
    return [...call.table.all(), ...call.own].findLast(({ pids }) => pids.includes(Number(spec)));
  const [jobs, name] = [ranked(call), spec.slice(1)];
  if (/^[%+]?$/.test(name)) return jobs.at(-1);
  if (name === '-') return jobs.at(-2) ?? jobs.at(-1);
  if (/^\d+$/.test(name)) return jobs.find(({ number }) => number === Number(name)) ?? call.seen.get(Number(name));
  const found = jobs.filter(({ text }) =>
    name.startsWith('?') ? text.includes(name.slice(1)) : text.startsWith(name),
  );
  return found.length === 1 ? found[0] : undefined;
}

const ownSpec = ({ offset }: Call, { number }: Listed): string => `%${number - offset}`;

function splitFlags(args: readonly string[]): { flags: string[]; operands: string[] } {
  let count = 0;
  while (/^-./.test(args[count] ?? ''))
    count += /^-[a-z]*p$/.test(args[count] as string) && /^[a-zA-Z_]/.test(args[count + 1] ?? '') ? 2 : 1;
  return { flags: args.slice(0, count), operands: args.slice(count) };
}

/** Gives code for each job that the operands name, and the status of the last. */
async function forEach(
  call: Call,
  name: string,
  specs: readonly string[],
  act: (job: Listed | undefined, spec: string) => string | undefined | Promise<string | undefined>,
): Promise<string> {
  const steps: string[] = [];
  for (const spec of specs) {
    const refusal = failing(`${name}: ${spec}: no such job`, name === 'wait' ? NO_SUCH_JOB : 1);
    steps.push((await act(find(call, spec), spec)) ?? refusal);
  }
  return steps.join('\n');
}

async function until(holds: () => boolean, isOver: Call['isOver']): Promise<void> {
  while (!holds()) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (isOver()) throw new Error('nobody is waiting any more');
  }
}

const isSettled = (job: Job): boolean => job.state !== 'Running';

async function collect({ table, isOver }: Call, job: Job): Promise<string> {
  await until(() => isSettled(job), isOver);
  const { status } = job;
  if (status === undefined) return giving(STOPPED_STATUS);
  table.remove(job);
  if (status !== null) return giving(status);
  return failing(`wait: ${job.pids.at(-1)} has ended, but this system does not give its status`, NO_SUCH_JOB);
}

async function wait(call: Call): Promise<string> {
  const { args, table, isOver } = call;
  const { flags, operands } = splitFlags(args);
  const named = operands.map((spec) => find(call, spec));
  const inherited = operands.length === 0 ? table.listed() : named.filter((job) => job instanceof Job);
  const asBash = (spec: string, job: Listed | undefined): string => String(job?.pids.at(-1) ?? spec);
  // A subshell has only its own children to wait for.
  if (call.inSubshell) return builtin('wait', ...args);
  if (operands.length === 0 && (call.hasStartedJobs || inherited.length === 0)) return builtin('wait', ...args);

  if (flags.some((flag) => /^-[a-z]*n/.test(flag))) {
    if (inherited.length < operands.length)
      return builtin(
        'wait',
        ...flags,
        ...operands.flatMap((spec, index) => (named[index] instanceof Job ? [] : asBash(spec, named[index]))),
      );
    await until(() => inherited.some(isSettled), isOver);
    const first = inherited.find(isSettled) as Job;
    const variable = flags.find((flag) => !flag.startsWith('-'));
    return `${variable ? builtin('printf', '-v', variable, first.pids.at(-1) as number) : ':'}\n${await collect(call, first)}`;
  }
  if (operands.length > 0) {
    return forEach(call, 'wait', operands, (job, spec) =>
      job instanceof Job
        ? collect(call, job)
        : job || !spec.startsWith('%')
          ? builtin('wait', ...flags, asBash(spec, job))
          : undefined,
    );
  }
  await until(() => inherited.every(isSettled), isOver);
  for (const job of inherited) job.unlisted = !job.isLive;
  return ':';
}

function jobs(call: Call): string | Promise<string> {
  const { flags, operands } = {
    flags: call.args.filter((arg) => /^-./.test(arg)),
    operands: call.args.filter((arg) => !/^-./.test(arg)),
  };
  const letters = flags.join('').replaceAll('-', '');
  if (/[^lprsn]/.test(letters)) return builtin('jobs', ...call.args);
  const order = ranked(call);
  const show = (job: Listed): string[] => {
    const { state } = job;
    if ((letters.includes('r') && state !== 'Running') || (letters.includes('s') && state !== 'Stopped')) return [];
    if (letters.includes('p')) return job instanceof Job && !job.isLive ? [] : [String(job.pids[0])];
    if (job instanceof Job) job.unlisted = !job.isLive;
    return [showJob(job, job === order.at(-1) ? '+' : job === order.at(-2) ? '-' : ' ', letters.includes('l'))];
  };
  if (operands.length > 0) return forEach(call, 'jobs', operands.map(asSpec), (job) => job && printing(show(job)));
  // bash forgets a job once it has listed its end.
  return `${builtin('jobs', ...flags)} >/dev/null\n${printing(order.toSorted((a, b) => a.number - b.number).flatMap(show))}`;
}

const asSpec = (operand: string): string => (operand.startsWith('%') ? operand : `%${operand}`);

function kill(call: Call): string | Promise<string> {
  const { args } = call;
  const optionCount = /^-[sn]$/.test(args[0] ?? '') ? 2 : Number(args[0]?.startsWith('-') && args[0] !== '--');
  const [options, operands] = [args.slice(0, optionCount), args.slice(optionCount).filter((arg) => arg !== '--')];
  if (!operands.some((operand) => operand.startsWith('%'))) return builtin('kill', ...args);
  const signalling = (...targets: (string | number)[]): string => builtin('kill', ...options, '--', ...targets);
  return forEach(call, 'kill', operands, (job, spec) => {
    if (!spec.startsWith('%')) return signalling(spec);
    if (!(job instanceof Job)) return job && signalling(ownSpec(call, job));
    // As at a terminal, the whole job gets it, and one that is stopped goes on so that it can obey.
    const family = job.family();
    if (family.length === 0) return undefined;
    const wakes = job.state === 'Stopped' && /^(?:|-?(?:sig)?(?:term|hup|15|1))$/i.test(options.at(-1) ?? '');
    const send = `${signalling(...family)} 2>/dev/null || ${signalling(family[0] as number)}`;
    return wakes ? `${send}; ${builtin('kill', '-CONT', ...family)} 2>/dev/null || :` : send;
  });
}

const specsOrCurrent = (args: readonly string[]): string[] => (args.length > 0 ? args.map(asSpec) : ['%%']);

function fg(call: Call): Promise<string> {
  return forEach(call, 'fg', specsOrCurrent(call.args).slice(0, 1), (job) => {
    if (!job || (job instanceof Job && !job.isLive)) return undefined;
    const announce = printing([job.text]);
    if (job instanceof Job && job.isTurn) return `${announce}\n__turnscope_ask resume %${job.number}`;
    // What was started with & ignores SIGINT, so Ctrl-C is passed on as SIGTERM.
    const stop = `${builtin('kill', '--', ...(job instanceof Job ? job.family() : job.pids))} 2>/dev/null`;
    const waiting = job instanceof Job ? `__turnscope_ask wait %${job.number}` : builtin('wait', ownSpec(call, job));
    const onInterrupt = builtin('trap', `${stop}; \\builtin trap - INT; \\builtin kill -INT "$$"`, 'INT');
    return [
      announce,
      '__turnscope_int=$(\\builtin trap -p INT)',
      onInterrupt,
      waiting,
      '__turnscope_status=$?',
      '\\builtin eval "\\\\builtin ${__turnscope_int:-trap - INT}"',
      '(\\builtin exit "$__turnscope_status")',
    ].join('\n');
  });
}

/** The second half of `fg`, once its line has been printed. */
function resume(call: Call): Promise<string> {
  return forEach(call, 'fg', call.args, async (job) => {
    if (!(job instanceof Job)) return undefined;
    await job.heir?.resume(true);
    return job.state === 'Stopped'
      ? `${printing(['', showJob(job, '+', false)])}\n${giving(STOPPED_STATUS)}`
      : collect(call, job);
  });
}

function bg(call: Call): Promise<string> {
  return forEach(call, 'bg', specsOrCurrent(call.args), async (job) => {
    if (!job) return undefined;
    if (job instanceof Job && job.isTurn) await job.heir?.resume(false);
    const wake = job instanceof Job && job.isTurn ? ':' : builtin('kill', '-CONT', ...job.pids);
    return `${wake} && ${printing([`[${job.number}]+ ${job.text} &`])}`;
  });
}

function disown(call: Call): Promise<string> {
  const { table } = call;
  const { flags, operands } = splitFlags(call.args);
  const everyJob = operands.length === 0 && flags.some((flag) => /[ar]/.test(flag));
  const specs = everyJob ? ranked(call).map(({ number }) => `%${number}`) : operands.length > 0 ? operands : ['%%'];
  return forEach(call, 'disown', specs, async (job) => {
    if (!(job instanceof Job)) return job && builtin('disown', ownSpec(call, job));
    table.remove(job);
    if (!table.all().some((other) => other.heir === job.heir && other.isLive)) await job.heir?.disown();
    return ':';
  });
}

/** Each gives the bash code that carries the call out. */
export const BUILTINS: Readonly<Record<string, (call: Call) => string | Promise<string>>> = {
  wait,
  jobs,
  kill,
  fg,
  resume,
  bg,
  disown,
};
