import { evalTurn, printable, type Shell, type Worker } from '../../index.ts';
import { say, sayDiagnostic } from '../render.ts';
import { INTERRUPTED_STATUS } from '../statuses.ts';

/** What the REPL's own commands may use of it. */
export interface Desk {
  readonly shell: Shell;
  readonly language: string;
  /** Workers that were stopped at the terminal, oldest first. */
  readonly jobs: Set<Worker>;
  /** Workers whose end the user has not been told of. */
  readonly watched: Set<Worker>;
}

interface OwnCommand {
  readonly usage: string;
  readonly help: string;
  /** Gives the status. */
  run(desk: Desk, argument: string): number | Promise<number>;
}

/** The input cannot be carried out, for a reason that the user is to be told. */
export class Refusal extends Error {}

const NO_CTRL_Z = 'the portable backend has no Ctrl-Z, and so no jobs';
const STOPPED_STATUS = 148;

export function describeWorker(worker: Worker): string {
  const { id, name, state, status, cause, error } = worker.poll();
  const jobs = worker.jobs.length > 0 ? `  (${worker.jobs.map((number) => `%${number}`).join(' ')})` : '';
  const ended = cause ? error : status ? `failed (${status})` : 'done';
  const label = state === 'finished' ? ended : state;
  return printable(`[${id}] ${String(label).padEnd(8)} ${name}${jobs}`);
}

/** `w7`, `7` or `%7`. With nothing, the latest of `candidates`. */
function pick({ shell }: Desk, argument: string, candidates: readonly Worker[], what: string): Worker {
  const worker = argument ? shell.worker(`w${argument.replace(/^%?w?/, '')}`) : candidates.at(-1);
  if (!worker) throw new Refusal(argument ? `there is no ${what} ${argument}` : `there is no ${what}`);
  return worker;
}

const liveJobs = ({ jobs }: Desk): Worker[] => [...jobs].filter((job) => !job.poll().done);

function pickJob(desk: Desk, argument: string): Worker {
  if (desk.shell.backend === 'portable') throw new Refusal(NO_CTRL_Z);
  const job = pick(desk, argument, liveJobs(desk), 'job');
  if (!liveJobs(desk).includes(job)) throw new Refusal(`${job.id} is not a job; try :await ${job.id}`);
  return job;
}

const pickWorker = (desk: Desk, argument: string): Worker => pick(desk, argument, [...desk.watched], 'worker');

function list(workers: readonly Worker[]): number {
  for (const worker of workers) console.log(describeWorker(worker));
  return 0;
}

function showOutput(worker: Worker): void {
  const { text } = worker.read();
  process.stdout.write(text === '' || text.endsWith('\n') ? text : `${text}\n`);
}

const COMMANDS: Readonly<Record<string, OwnCommand>> = {
  ':workers': { usage: '', help: 'list the running workers', run: ({ shell }) => list(shell.workers()) },
  ':spawn': {
    usage: 'SOURCE',
    help: 'start a worker whose output is kept for :read',
    run({ shell, watched }, source) {
      if (!source) throw new Refusal(':spawn needs something to run');
      const worker = shell.spawn(source);
      watched.add(worker);
      return list([worker]);
    },
  },
  ':read': {
    usage: '[ID]',
    help: "print a worker's output so far",
    run(desk, id) {
      showOutput(pickWorker(desk, id));
      return 0;
    },
  },
  ':await': {
    usage: '[ID]',
    help: 'wait for a worker, and print its output. Ctrl-C gives up and spares it',
    async run(desk, id) {
      const worker = pickWorker(desk, id);
      const exchange = desk.shell.scope();
      const { done, status } = await worker.wait({ signal: exchange.signal });
      exchange.cancel();
      if (done) showOutput(worker);
      return done ? (status ?? 0) : INTERRUPTED_STATUS;
    },
  },
  ':cancel': {
    usage: '[ID]',
    help: 'stop a worker',
    run: (desk, id) =>
      pickWorker(desk, id)
        .cancel()
        .then(() => 0),
  },
  ':type': {
    usage: 'SOURCE',
    help: 'show its type without running it (ral)',
    async run({ shell, language }, source) {
      if (language !== 'ral') throw new Refusal('bash has no types; try turnscope --lang ral');
      const isName = shell.vocabulary().variables.includes(source);
      const outcome = await evalTurn(shell, isName ? `$${source}` : source, {
        io: { regime: 'capture' },
        checkOnly: true,
        onWatch: () => {},
      });
      for (const diagnostic of outcome.diagnostics) sayDiagnostic(undefined, diagnostic);
      if (outcome.kind === 'runtime' && outcome.result.type === 'ok')
        console.log(printable(outcome.result.typeText ?? ''));
      return outcome.status ?? 0;
    },
  },
  jobs: { usage: '', help: 'list the jobs', run: (desk) => list(liveJobs(desk)) },
  fg: {
    usage: '[ID]',
    help: 'continue a job at the terminal',
    async run(desk, id) {
      const job = pickJob(desk, id);
      console.log(printable(job.name));
      const now = await job.resume({ foreground: true });
      if (!now.done) console.log(`\n${describeWorker(job)}`);
      else desk.watched.delete(job);
      return now.done ? (now.status ?? 0) : STOPPED_STATUS;
    },
  },
  bg: {
    usage: '[ID]',
    help: 'continue a job in the background',
    run: (desk, id) =>
      pickJob(desk, id)
        .resume()
        .then(({ id: resumed }) => list([desk.shell.worker(resumed) as Worker])),
  },
  disown: {
    usage: '[ID]',
    help: 'let a job or a worker outlive this shell',
    run: (desk, id) =>
      pickWorker(desk, id)
        .disown()
        .then(() => 0),
  },
  ':help': {
    usage: '',
    help: 'this list',
    run() {
      const rows = Object.entries(COMMANDS).map(([name, { usage, help }]) => [`${name} ${usage}`, help]);
      const keys = [
        ['exit [N], Ctrl-D', 'stop all workers, and leave'],
        ['Ctrl-C', 'drop the line, or interrupt the turn. Workers are spared'],
        ['Ctrl-Z', 'stop the program, and make it a job'],
        ['Ctrl-\\', 'kill everything at once, and leave'],
        ['Alt-Enter', 'start a new line. Up and Down move between lines'],
        ['Tab, Ctrl-R', 'complete; search the history'],
      ];
      for (const [name = '', help] of [...rows, ...keys]) console.log(`  ${name.padEnd(18)}${help}`);
      return 0;
    },
  },
};

export const OWN_COMMANDS = [...Object.keys(COMMANDS), 'exit'];

export const sayNoCtrlZ = (): void => say(NO_CTRL_Z);

/** bash has its own job commands, so only a worker's id makes one ours. `disown` alone takes the latest worker. */
const JOB_COMMANDS: Readonly<Record<string, RegExp>> = {
  bash: /^\s*(disown|(?:fg|bg)(?=\s+%?w))(?:\s+(%?w\d+))?\s*$/,
  ral: /^\s*(jobs|fg|bg|disown)(?:\s+(%?w?\d+))?\s*$/,
};

/** Undefined for a line that is the language's. */
export async function runOwnCommand(desk: Desk, line: string): Promise<number | undefined> {
  const [, name, argument = ''] =
    /^\s*(:[a-z]+)(?:\s+(.*))?$/s.exec(line) ?? JOB_COMMANDS[desk.language]?.exec(line) ?? [];
  if (name === undefined) return undefined;
  const command = COMMANDS[name];
  if (!command) throw new Refusal(`there is no command ${name}; :help lists them`);
  return command.run(desk, argument.trim());
}
