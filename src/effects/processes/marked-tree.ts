import type { ProcessRow, ProcessTable, Scanner, Sighting, Traces } from './table.ts';
import { isSameProcess, type Look, type Tree } from './tree.ts';

/** A tree with no holder. Its members are found in the process table, by their group, their parents and their traces. */
export class MarkedTree implements Tree {
  readonly pauseMs: number;
  readonly #scanner: Scanner;
  readonly #leader: number;
  readonly #traces: Traces;
  #members = new Map<number, ProcessRow>();
  #undecided: number[] = [];
  #changed = false;
  /**
   * What keeps the kernel from reusing the leader's pid, which is also our group's id. Once nothing does, a group with
   * that id may be a stranger's.
   */
  #pin: 'leader' | 'justReaped' | 'members' | 'none' = 'leader';

  constructor({ pauseMs }: Pick<ProcessTable, 'pauseMs'>, scanner: Scanner, leader: number, traces: Traces) {
    this.pauseMs = pauseMs;
    this.#scanner = scanner;
    this.#leader = leader;
    this.#traces = traces;
  }

  get pinned(): boolean {
    return this.#pin !== 'none';
  }

  get members(): ProcessRow[] {
    return [...this.#members.values()];
  }

  leaderReaped(): void {
    this.#pin = 'justReaped';
  }

  #isBesideLeader(row: ProcessRow): boolean {
    return row.sid === this.#leader || row.group === this.#leader;
  }

  scan(): Sighting | Promise<Sighting> {
    return this.#scanner.look([...this.#members.keys(), ...this.#undecided], this.#leader);
  }

  look(): Look | Promise<Look> {
    const scanned = this.scan();
    return scanned instanceof Promise ? scanned.then((sighting) => this.judge(sighting)) : this.judge(scanned);
  }

  /** Takes in a scan, and says how the tree differs from the last look. */
  judge(sighting: Sighting): Look {
    this.absorb(sighting);
    const changed = this.#changed;
    this.#changed = false;
    return { members: this.members, unsure: this.#undecided.length > 0, changed };
  }

  /** Sorts out which of the processes in a scan are ours. */
  absorb(sighting: Sighting): void {
    // Should this throw, the next scan has them all again.
    this.#undecided = sighting.rows.map(({ pid }) => pid);
    const isKnown = (row: ProcessRow): boolean => isSameProcess(this.#members.get(row.pid), row);
    const rows = sighting.rows.filter((row) => row.pid !== this.#leader || this.#pin === 'none' || isKnown(row));
    const trustsLeaderId =
      this.#pin === 'members'
        ? !sighting.reused || rows.some((row) => isKnown(row) && this.#isBesideLeader(row))
        : this.#pin !== 'none';

    const byParent = new Map<number, ProcessRow[]>();
    for (const row of rows) {
      const siblings = byParent.get(row.parent);
      if (siblings) siblings.push(row);
      else byParent.set(row.parent, [row]);
    }
    const members = new Map<number, ProcessRow>();
    const undecided = new Map<number, ProcessRow>();
    const claim = (roots: readonly ProcessRow[], into = members): void => {
      const pending = [...roots];
      for (let row = pending.pop(); row; row = pending.pop()) {
        if (into.has(row.pid) || row.pid === process.pid || row.pid === this.#traces.bystander?.()) continue;
        into.set(row.pid, row);
        pending.push(...(byParent.get(row.pid) ?? []));
      }
    };

    if (this.#pin === 'leader') claim(byParent.get(this.#leader) ?? []);
    claim(
      rows.filter((row) => isKnown(row) || this.#traces.knows?.(row) || (trustsLeaderId && this.#isBesideLeader(row))),
    );
    for (const row of rows) {
      const verdict = members.has(row.pid) ? false : sighting.carries(row, this.#traces);
      if (verdict) claim([row]);
      else if (verdict === undefined) claim([row], undecided);
    }
    this.#undecided = [...undecided.keys()];

    const found = [...members.values()];
    this.#changed ||= members.size !== this.#members.size || !found.every(isKnown);
    this.#members = members;
    if (this.#pin !== 'leader')
      this.#pin = trustsLeaderId && found.some((row) => this.#isBesideLeader(row)) ? 'members' : 'none';
  }
}
