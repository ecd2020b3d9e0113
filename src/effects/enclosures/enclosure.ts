import type { Signal, SurveyTime } from '../../machines/commands.ts';
import type { Member } from '../../machines/events.ts';
import type { Leader, LeaderEvents, Program, Wiring } from '../backends/backend.ts';
import type { Followed } from '../processes/followed.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

/** What a process is connected to, and where it is confined. */
export interface Setting {
  readonly wiring: Wiring;
  readonly sandbox: Sandbox | undefined;
}

/** All that an enclosure is opened from. */
export interface Description extends Setting {
  readonly name: string;
  readonly program: Program;
}

/** Whether a process that was started for one would serve as well for the other. */
export const isSameSetting = ({ wiring: a, sandbox }: Setting, { wiring: b, sandbox: other }: Setting): boolean =>
  a.stdin === b.stdin &&
  a.stdout === b.stdout &&
  a.stderr === b.stderr &&
  a.terminal === b.terminal &&
  a.pty === b.pty &&
  String(a.shared ?? '') === String(b.shared ?? '') &&
  sandbox === other;

/** The one effect that holds a child's processes. From its spawn until its disposal, the guardian knows of it. */
export interface Enclosure {
  readonly description: Description;
  /** Once only. */
  spawn(events: LeaderEvents): Promise<Leader>;
  /** Must be called before the leader can start anything. The answer to each later survey goes to `onSurvey`. */
  admit(onSurvey: (members: Member[]) => void): void;
  survey(when: SurveyTime): void;
  /** Its live processes as far as a quick look shows, the leader first. */
  pids(): number[];
  /** A hint that a member has ended, for when exits can only be polled for. */
  hurry(): void;
  /** Keeps track of one member, by the pid that the others know it by, until the disposal. */
  follow(pid: number): Followed | undefined;
  /** Each signal goes to the group, if one is named, and then to each pid. */
  signal(signals: readonly Signal[], group: number | null, pids: readonly number[]): void;
  /** Whatever still lives in it is left to the guardian. */
  dispose(): Promise<void>;
  /** Whatever still lives in it is nobody's, and may outlive the host. */
  letGo(): Promise<void>;
}
