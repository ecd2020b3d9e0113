import type { HostEvent, HostSignal } from '../../machines/events.ts';
import { heirOf, type Id, makeId } from '../../machines/ids.ts';
import type { Cause } from '../../machines/scope/cause.ts';
import type { AgentPlan } from './agent.ts';
import { checkProgram, checkTurn, onlyKeys } from './misuse.ts';

/** What a modelled process may do, besides dying of a signal. Each happens at any moment, or never. */
export interface Behaviour {
  readonly ignores?: readonly ('SIGINT' | 'SIGTERM')[];
  /** Not even SIGKILL ends it. */
  readonly unkillable?: boolean;
  /** It never exits by itself. */
  readonly runsForever?: boolean;
  /** Once, or this many times. */
  readonly stops?: boolean | number;
  readonly writes?: boolean;
  /** For a descendant. */
  readonly leavesGroup?: boolean;
}

export interface ModelProgram {
  readonly leader?: Behaviour;
  /** A process that the leader may start. It holds the leader's pipes. */
  readonly descendant?: Behaviour;
  /** A `guard` cleanup, which is started once the leader and all that it left are over. */
  readonly cleanup?: Behaviour;
  /** The parser may reject it. */
  readonly mayBeStatic?: boolean;
  readonly mayFailToStart?: boolean;
  /** It holds the terminal, so the user's Ctrl-C may reach it directly. */
  readonly terminal?: boolean;
}

export interface ModelTurn extends ModelProgram {
  readonly scope?: ModelScope;
  readonly timeout?: boolean;
  /** As in a real frame, only a turn without the terminal can yield. */
  readonly yields?: boolean;
  /** It may ask for input at any point of its evaluation, and then yields. */
  readonly asks?: boolean;
  readonly workerLifetime?: boolean;
  /** With the terminal, a stop makes it a job. */
  readonly jobControl?: boolean;
  /** Callbacks that return, or that may never return. */
  readonly hooks?: 'return' | 'hang';
  /** A turn that `preExec` runs. */
  readonly nested?: Omit<ModelTurn, 'scope' | 'nested'>;
}

/** Something that a host does. It is possible once the script has reached `after`. */
export interface HostAction {
  readonly event: HostEvent;
  readonly after: number;
}

export interface ModelScope {
  readonly id: Id;
  cancel(cause?: Cause): HostAction;
}

export interface ModelWorker extends ModelScope {
  disown(): HostAction;
  resume(foreground: boolean): HostAction;
  signal(): HostAction;
}

/** Calls that make something join the script, in order. The others give actions for `anytime` and `perform`. */
export interface ModelShell {
  readonly id: Id;
  run(turn?: ModelTurn): ModelScope & { readonly heir: ModelWorker };
  spawn(program?: ModelProgram & { readonly lifetime?: boolean }): ModelWorker;
  /** The agent loop, prompted under `scope`. Its model may make these calls to the shell. A scenario has one at most. */
  agent(scope: ModelScope, calls: readonly ModelProgram[]): void;
  scope(): ModelScope;
  fork(options?: { readonly scope?: ModelScope }): ModelShell;
  interrupt(): HostAction;
  close(): HostAction;
  abort(): HostAction;
  attachSignals(): HostAction;
  detachSignals(): HostAction;
}

export interface ModelHost {
  createShell(): ModelShell;
  signal(name: HostSignal): HostAction;
  /** Makes an action the script's next line. */
  perform(action: HostAction): void;
  /** Offers actions to be tried at every point, in every order, up to the scenario's `actions`. */
  anytime(...actions: HostAction[]): void;
}

export interface Scenario {
  readonly name: string;
  /** What it covers, and so what bounds it. */
  readonly bounds: string;
  /** How many `anytime` actions one run may take. */
  readonly actions: number;
  setup(host: ModelHost): void;
}

/** A scenario as data. Ids follow the order of the script, so they are the same in every interleaving. */
export interface Plan {
  readonly script: readonly HostEvent[];
  readonly anytime: readonly HostAction[];
  readonly agent: AgentPlan | undefined;
  readonly programs: ReadonlyMap<Id, ModelTurn>;
  /** The turn that each turn's `preExec` submits. */
  readonly nested: ReadonlyMap<Id, HostEvent & { id: Id }>;
}

/** Every timer may fire at any moment, so its length does not matter. */
const timer = (wanted: boolean | undefined): number | null => (wanted ? 1000 : null);

export function planOf(scenario: Scenario): Plan {
  const script: HostEvent[] = [];
  const anytime: HostAction[] = [];
  const programs = new Map<Id, ModelTurn>();
  const nested = new Map<Id, HostEvent & { id: Id }>();
  let serial = 0;
  let agent: AgentPlan | undefined;

  const unused = new Set<HostAction>();
  const action = (event: HostEvent, after: number): HostAction => {
    const made = { event, after };
    unused.add(made);
    return made;
  };
  const use = (given: HostAction): HostAction => {
    onlyKeys('an action, such as shell.interrupt(),', given, ['event', 'after']);
    unused.delete(given);
    return given;
  };
  const scopeOf = (id: Id, after = script.length): ModelScope => ({
    id,
    cancel: (cause = 'explicit') => action({ type: 'scope.cancelled', id, cause }, after),
  });
  const workerOf = (id: Id, after = script.length): ModelWorker => ({
    ...scopeOf(id),
    resume: (foreground) => action({ type: 'worker.resumed', id, foreground }, after),
    signal: () => action({ type: 'worker.signalled', id, signal: 'SIGWINCH' }, after),
    disown: () => action({ type: 'worker.disowned', id }, after),
  });
  const submission = (shell: Id, parent: Id, turn: ModelTurn): HostEvent & { id: Id } => {
    checkTurn(turn);
    const id = makeId('turn', ++serial);
    programs.set(id, turn);
    if (turn.nested) nested.set(id, submission(shell, id, turn.nested));
    return {
      type: 'turn.submitted',
      id,
      shell,
      parent,
      cause: null,
      label: '',
      hooks: Boolean(turn.hooks ?? turn.nested),
      jobControl: turn.jobControl,
      terminal: turn.terminal,
      yieldOnInput: turn.asks && !turn.terminal,
      timeoutMs: timer(turn.timeout),
      yieldAfterMs: timer(turn.yields && !turn.terminal),
      workerLifetimeMs: timer(turn.workerLifetime),
    };
  };

  function openShell(parent: Id | null): ModelShell {
    const id = makeId('session', ++serial);
    const after = script.push({ type: 'shell.opened', id, parent, cause: null });
    const root = scopeOf(id);
    return {
      id,
      run(turn = {}) {
        const event = submission(id, turn.scope?.id ?? id, turn);
        script.push(event);
        return { ...scopeOf(event.id), heir: workerOf(heirOf(event.id)) };
      },
      spawn(program = {}) {
        checkProgram('spawn', program, ['lifetime']);
        const worker = makeId('worker', ++serial);
        programs.set(worker, program);
        script.push({
          type: 'worker.spawned',
          id: worker,
          parent: id,
          cause: null,
          label: '',
          lifetimeMs: timer(program.lifetime),
        });
        return workerOf(worker);
      },
      agent(scope, calls) {
        agent = {
          opening: {
            type: 'agent.opened',
            id: makeId('agent', ++serial),
            shell: id,
            owner: null,
            label: '',
            background: false,
            maxSteps: 3,
            lifetimeMs: null,
            warns: false,
          },
          exchange: scope.id,
          after: script.length,
          turns: calls.map((call) => submission(id, scope.id, call)),
        };
      },
      scope() {
        const exchange = makeId('exchange', ++serial);
        script.push({ type: 'exchange.opened', id: exchange, parent: id, cause: null });
        return scopeOf(exchange);
      },
      fork(options = {}) {
        onlyKeys('fork', options, ['scope']);
        return openShell(options.scope?.id ?? id);
      },
      interrupt: () => action({ type: 'shell.interrupted', id }, after),
      close: () => root.cancel('explicit'),
      abort: () => root.cancel('rootAbort'),
      attachSignals: () => action({ type: 'signals.attached', id }, after),
      detachSignals: () => action({ type: 'signals.detached', id }, after),
    };
  }

  const returned: unknown = scenario.setup({
    createShell: () => openShell(null),
    signal: (signal) => action({ type: 'signal.received', signal }, 0),
    perform: (given) => void script.push(use(given).event),
    anytime: (...actions) => void anytime.push(...actions.map(use)),
  });
  if (returned instanceof Promise)
    throw new TypeError(
      `the setup of '${scenario.name}' must not be async, since it only writes a script. For real async code, use explore`,
    );
  for (const { event } of unused)
    throw new TypeError(
      `'${scenario.name}' makes the action ${event.type}, but gives it to neither host.anytime nor host.perform`,
    );
  return { script, anytime, programs, nested, agent };
}
