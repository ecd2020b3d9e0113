import type { SurveyTime } from '../../machines/commands.ts';
import { type Backend, sendSignal } from '../backends/backend.ts';
import type { ProcessRow } from '../processes/table.ts';
import { type Look, type Tree, unreadRow } from '../processes/tree.ts';

/** How often a look is repeated for a process in mid-`exec`, or a table that cannot be read. */
const MOST_RETRIES = 50;
const LONGEST_PAUSE_MS = 1000;
/** When `ps` is slow, what is known to live is reported after the first of these, so that it gets its signal in time. */
const PATIENCE_MS = 400;
const LAST_PATIENCE_MS = 3000;

/** Carries out the `survey` command for one tree: looks until the time asked for has come. */
export class Surveyor {
  readonly #tree: Tree;
  readonly #leader: number;
  readonly #watchExit: Backend['watchExit'];
  readonly #onSurvey: (members: readonly ProcessRow[]) => void;
  #abandon: (() => void) | undefined;
  #patience: NodeJS.Timeout | undefined;
  #backedOff = false;

  constructor(
    tree: Tree,
    leader: number,
    watchExit: Backend['watchExit'],
    onSurvey: (members: readonly ProcessRow[]) => void,
  ) {
    this.#tree = tree;
    this.#leader = leader;
    this.#watchExit = watchExit;
    this.#onSurvey = onSurvey;
  }

  close(): void {
    this.#abandon?.();
    this.#abandon = undefined;
    this.#backedOff = false;
    clearTimeout(this.#patience);
  }

  hurry(): void {
    if (this.#backedOff) this.survey('shrunk', false);
  }

  survey(when: SurveyTime, leaderLives: boolean): void {
    this.close();
    if (when !== 'now') this.#wait(when, 0);
    else if (!this.#look(when, 0)) this.#patience = setTimeout(() => this.#losePatience(leaderLives), PATIENCE_MS);
  }

  #report(members: readonly ProcessRow[]): void {
    this.close();
    this.#onSurvey(members);
  }

  #losePatience(leaderLives: boolean): void {
    const members = this.#guess(leaderLives);
    if (leaderLives || members.length > 0) this.#report(members);
    else this.#patience = setTimeout(() => this.#report(this.#guess(false)), LAST_PATIENCE_MS);
  }

  /**
   * A best guess at the members when the process table cannot be read. Signal 0 still tells whether a pid, or the
   * group, exists.
   */
  #guess(leaderLives: boolean): ProcessRow[] {
    const known = this.#tree.members.filter(({ pid }) => sendSignal({ pid }, 0));
    const group = this.#leader;
    const unlisted = !leaderLives && this.#tree.pinned && !known.some((row) => row.group === group);
    return unlisted && sendSignal({ group }, 0) ? [...known, unreadRow(group, group)] : known;
  }

  #wait(when: SurveyTime, tries: number): void {
    // Waiting for any one member is enough, since the tree is not empty before that has ended. One in the leader's
    // group is preferred, because while it lives the group's id cannot be reused.
    const { members, pauseMs } = this.#tree;
    const awaited = members.find(({ sid, group }) => sid === this.#leader || group === this.#leader) ?? members[0];
    if (when === 'shrunk' && awaited && tries === 0) {
      this.#abandon = this.#watchExit(awaited.pid, () => this.#look(when, 1));
      if (this.#abandon) return;
    }
    const backedOffMs = Math.min(pauseMs * 1.2 ** tries, LONGEST_PAUSE_MS);
    const timer = setTimeout(() => this.#look(when, tries + 1), when === 'shrunk' ? backedOffMs : pauseMs);
    this.#abandon = () => clearTimeout(timer);
    this.#backedOff = when === 'shrunk';
  }

  /** Says whether it has reported already. */
  #look(when: SurveyTime, tries: number): boolean {
    let current = true;
    this.#backedOff = false;
    this.#abandon = () => {
      current = false;
    };
    const judge = (look: Look | undefined): boolean => {
      if (!current) return false;
      const isDone = look !== undefined && (isTime(when, look) || (when === 'now' && tries >= MOST_RETRIES));
      if (isDone) this.#report(look.members);
      else this.#wait(when, tries + 1);
      return isDone;
    };
    let look: Look | Promise<Look> | undefined;
    try {
      look = this.#tree.look();
    } catch {}
    if (!(look instanceof Promise)) return judge(look);
    look.then(judge, () => judge(undefined));
    return false;
  }
}

function isTime(when: SurveyTime, { members, unsure, changed }: Look): boolean {
  if (when === 'shrunk') return (changed || members.length === 0) && !(unsure && members.length === 0);
  if (unsure) return false;
  // Processes are read one by one, so two that hand work to each other can both seem asleep. The tree counts as quiet
  // only if it is also unchanged.
  return when === 'now' || members.length === 0 || !(changed || members.some((row) => row.runnable));
}
