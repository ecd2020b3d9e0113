import type { Holder } from '../backends/backend.ts';
import { childrenOf, readRow } from './proc-files.ts';
import type { ProcessRow } from './table.ts';
import { isSameProcess, type Look, type Tree, unreadRow } from './tree.ts';

/** A list of children can skip one when another ends while it is read, so a walk that met an ending is done again. */
const MOST_WALKS = 4;

/** The descendants of a holder. The kernel keeps that record, and no process can leave it. */
export class HeldTree implements Tree {
  readonly pauseMs = 1;
  readonly #holder: Pick<Holder, 'pid' | 'isAlive'>;
  readonly #fallBack: (known: readonly ProcessRow[]) => Tree;
  #leader: number | undefined;
  #reaped = false;
  #members = new Map<number, ProcessRow>();
  /** What takes over if something kills the holder. */
  #successor: Tree | undefined;

  /** With no `leader`, every process counts as a member. */
  constructor(
    holder: Pick<Holder, 'pid' | 'isAlive'>,
    leader: number | undefined,
    fallBack: (known: readonly ProcessRow[]) => Tree,
  ) {
    this.#holder = holder;
    this.#leader = leader;
    this.#fallBack = fallBack;
  }

  get members(): readonly ProcessRow[] {
    return this.#successor?.members ?? [...this.#members.values()];
  }

  get pinned(): boolean {
    return (
      this.#successor?.pinned ??
      (!this.#reaped || this.members.some(({ sid, group }) => [sid, group].includes(this.#leader as number)))
    );
  }

  leaderReaped(): void {
    this.#reaped = true;
    this.#successor?.leaderReaped();
  }

  look(): Look | Promise<Look> {
    if (this.#successor) return this.#successor.look();
    let walk = this.#walk();
    for (let count = 1; count < MOST_WALKS && !walk.whole; count++) walk = this.#walk();
    // A dead holder lists no children, which looks like an empty tree. So it is checked after the walk, and the table
    // is searched if it has died.
    if (!this.#holder.isAlive()) {
      this.#successor = this.#fallBack(this.members);
      if (this.#reaped) this.#successor.leaderReaped();
      return this.#successor.look();
    }
    const { found } = walk;
    const changed =
      found.size !== this.#members.size ||
      [...found.values()].some((row) => !isSameProcess(this.#members.get(row.pid), row));
    this.#members = found;
    return { members: this.members, unsure: false, changed };
  }

  #walk(): { found: Map<number, ProcessRow>; whole: boolean } {
    const found = new Map<number, ProcessRow>();
    const held = childrenOf(this.#holder.pid, 1);
    const pending = [...held];
    let whole = true;
    for (const pid of pending) {
      const row = readRow(pid);
      if (row) pending.push(...childrenOf(pid, row.threads));
      if (row) found.set(pid, row);
      else whole = false;
    }
    // The tree is empty only when the holder lists nothing. One that cannot be read may be hidden from us, or may have
    // just passed its work to a child.
    for (const pid of held) if (!found.has(pid)) found.set(pid, unreadRow(pid));
    const leader = found.get(this.#leader as number);
    // Once the leader is reaped, its pid may be issued to a member.
    if (leader && (!this.#reaped || leader.born === '')) found.delete(leader.pid);
    return { found, whole };
  }
}
