import type { SurveyTime } from '../../machines/commands.ts';
import type { Backend } from '../backends/backend.ts';
import { keepLooking } from './lookout.ts';
import type { ProcessRow, ProcessTable, Sighting } from './table.ts';
import type { Look, Tree } from './tree.ts';

/** How often a look is repeated for a process in mid-`exec`, or a table that cannot be read. */
const MOST_RETRIES = 50;
const LONGEST_PAUSE_MS = 1000;

/** Carries out the `survey` command for one tree: looks until the time asked for has come. */
export class Surveyor {
  readonly #tree: Tree;
  readonly #pauseMs: number;
  readonly #stopLooking: (() => void) | undefined;
  readonly #watchExit: Backend['watchExit'];
  readonly #report: (members: readonly ProcessRow[]) => void;
  #abandon: (() => void) | undefined;
  #backedOff = false;

  constructor(
    tree: Tree,
    { pauseMs, incremental }: ProcessTable,
    watchExit: Backend['watchExit'],
    report: (members: readonly ProcessRow[]) => void,
  ) {
    this.#tree = tree;
    this.#pauseMs = pauseMs;
    this.#watchExit = watchExit;
    this.#report = report;
    if (incremental) this.#stopLooking = keepLooking(() => this.#keepUp());
  }

  close(): void {
    this.#stopLooking?.();
    this.#stop();
  }

  #stop(): void {
    this.#abandon?.();
    this.#abandon = undefined;
    this.#backedOff = false;
  }

  /** A hint that a member has ended, for when exits can only be polled for. */
  hurry(): void {
    if (this.#backedOff) this.survey('shrunk');
  }

  survey(when: SurveyTime): void {
    this.#stop();
    if (when === 'now') this.#look(when, 0);
    else this.#wait(when, 0);
  }

  /** What a failed look misses, the next one reads. */
  #keepUp(): void {
    try {
      this.#tree.absorb(this.#tree.scan() as Sighting);
    } catch {}
  }

  #wait(when: SurveyTime, tries: number): void {
    // The tree is not empty until this one has ended. One in the session also keeps its id pinned.
    const { members } = this.#tree;
    const sentinel = members.find((row) => this.#tree.inSession(row)) ?? members[0];
    if (when === 'shrunk' && sentinel && tries === 0) {
      this.#abandon = this.#watchExit(sentinel.pid, () => this.#look(when, 1));
      if (this.#abandon) return;
    }
    const backedOffMs = Math.min(this.#pauseMs * 1.2 ** tries, LONGEST_PAUSE_MS);
    const timer = setTimeout(() => this.#look(when, tries + 1), when === 'shrunk' ? backedOffMs : this.#pauseMs);
    this.#abandon = () => clearTimeout(timer);
    this.#backedOff = when === 'shrunk';
  }

  #look(when: SurveyTime, tries: number): void {
    let current = true;
    this.#backedOff = false;
    this.#abandon = () => {
      current = false;
    };
    const judge = (sighting: Sighting | undefined): void => {
      if (!current) return;
      const look = sighting && this.#tree.look(sighting);
      const gaveUp = when === 'now' && tries >= MOST_RETRIES;
      if (gaveUp || (look && isTime(when, look))) this.#report(this.#tree.members);
      else this.#wait(when, tries + 1);
    };
    let scanned: Sighting | Promise<Sighting> | undefined;
    try {
      scanned = this.#tree.scan();
    } catch {}
    if (scanned instanceof Promise) scanned.then(judge, () => judge(undefined));
    else judge(scanned);
  }
}

function isTime(when: SurveyTime, { members, unsure, changed }: Look): boolean {
  if (when === 'shrunk') return changed && !(unsure && members.length === 0);
  if (unsure) return false;
  // One look is not atomic: work may pass between two processes while both seem asleep.
  return when === 'now' || members.length === 0 || !(changed || members.some((row) => row.runnable));
}
