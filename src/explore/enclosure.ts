import type { Leader, LeaderEvents, Reader } from '../effects/backends/backend.ts';
import type { Description, Enclosure } from '../effects/enclosures/enclosure.ts';
import type { Stream } from '../effects/output/pump.ts';
import type { Signal, SurveyTime } from '../machines/commands.ts';
import type { Member } from '../machines/events.ts';
import { isAlive, livePids, newTree, obey, processChanges, reports, type Tree } from '../properties/model/kernel.ts';
import type { Behaviour, ModelProgram } from '../properties/model/scenario.ts';
import type { Choice } from './choices.ts';

type Conduct = Pick<Behaviour, 'ignores' | 'unkillable' | 'runsForever'>;

/** How the processes of one source behave. By default there is one, which exits with 0 at any moment. */
export interface ProgramOptions extends Conduct {
  readonly stdout?: string;
  readonly stderr?: string;
  readonly status?: number;
  /** It exits before any timer that is due later than this after its start. */
  readonly withinMs?: number;
  /** A second process that it starts at once, as `server &` does. */
  readonly descendant?: Conduct & Pick<Behaviour, 'leavesGroup'>;
}

/** The processes of one source, in the model of the kernel that `check` uses. What they do is a choice; the news of it is prompt. */
export class SimulatedEnclosure implements Enclosure {
  readonly description: Description;
  readonly #options: ProgramOptions;
  readonly #program: ModelProgram;
  readonly #endsBy: number;
  readonly #outlets: Partial<Record<Stream, (chunk: Buffer) => void>> = {};
  #tree: Tree;
  #events: LeaderEvents | undefined;
  #onSurvey: ((members: Member[]) => void) | undefined;

  constructor(description: Description, options: ProgramOptions, pid: number, now: number) {
    this.description = description;
    this.#options = options;
    this.#program = {
      leader: { ...options, writes: Boolean(options.stdout || options.stderr) },
      descendant: options.descendant,
    };
    this.#endsBy = now + (options.withinMs ?? Infinity);
    this.#tree = newTree('', pid);
  }

  /** Time cannot pass this while its leader runs. */
  get endsBy(): number {
    return isAlive(this.#tree.leader) ? this.#endsBy : Infinity;
  }

  get isDying(): boolean {
    return this.#changes().some(({ fair }) => fair);
  }

  async spawn(events: LeaderEvents): Promise<Leader> {
    const { leader, descendant, pid } = this.#tree;
    const { descendant: second } = this.#options;
    this.#events = events;
    this.#tree = {
      ...this.#tree,
      spawn: 'done',
      leader: { ...leader, life: 'running' },
      descendant: second ? { ...descendant, life: 'running', grouped: !second.leavesGroup } : descendant,
    };
    return { pid, stdout: this.#reader('stdout'), stderr: this.#reader('stderr'), pipeLinks: () => [], keepAlive() {} };
  }

  admit(onSurvey: (members: Member[]) => void): void {
    this.#onSurvey = onSurvey;
  }

  survey(when: SurveyTime): void {
    this.#tree = obey(this.#tree, this.#program, { type: 'survey', id: '', when });
  }

  pids(): number[] {
    return livePids(this.#tree);
  }

  hurry(): void {}

  follow(): undefined {}

  signal(signals: readonly Signal[], group: number | null, pids: readonly number[]): void {
    this.#tree = obey(this.#tree, this.#program, {
      type: 'signal',
      id: '',
      signals: [...signals],
      group,
      pids: [...pids],
    });
  }

  async dispose(): Promise<void> {
    this.#tree = obey(this.#tree, this.#program, { type: 'dispose', id: '' });
  }

  letGo(): Promise<void> {
    return this.dispose();
  }

  /** Tells the engine one thing that it has yet to hear. Gives false if there is none. */
  report(): boolean {
    const [change] = this.#tree.over ? [] : reports(this.#tree, this.#program);
    if (!change) return false;
    const { event, next } = change;
    this.#tree = next;
    if (event?.type === 'child.surveyed') this.#onSurvey?.(event.members);
    if (event?.type === 'child.exited')
      this.#events?.exited(event.exit.signal ? event.exit : { status: this.#options.status ?? 0, signal: null });
    return true;
  }

  choices(): Choice[] {
    const { name } = this.description;
    return this.#changes().map(({ next, unseen = '' }) => ({
      label: `'${name}': ${unseen}`,
      take: () => {
        const writes = next.leader.hasWritten && !this.#tree.leader.hasWritten;
        this.#tree = next;
        if (!writes) return;
        for (const stream of ['stdout', 'stderr'] as const) {
          const text = this.#options[stream];
          if (text) this.#outlets[stream]?.(Buffer.from(text));
        }
      },
    }));
  }

  /** A leader that ends by itself has written its output first. */
  #changes(): ReturnType<typeof processChanges> {
    const [tree, program] = [this.#tree, this.#program];
    const owesOutput = program.leader?.writes && !tree.leader.hasWritten;
    const ofLeader = processChanges(tree, 'leader', program, true);
    return [
      ...ofLeader.filter(({ next, fair }) => fair || !owesOutput || isAlive(next.leader)),
      ...processChanges(tree, 'descendant', program, true),
    ];
  }

  #reader(stream: Stream): Reader {
    const start = (onData: (chunk: Buffer) => void): void => {
      this.#outlets[stream] = onData;
    };
    return { open: true, start, flush: (done) => done(), close() {} };
  }
}
