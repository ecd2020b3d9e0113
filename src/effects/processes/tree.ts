import type { ProcessRow, Scanner, Sighting, Traces } from './table.ts';

export interface Look {
  /** Without the leader. */
  readonly members: readonly ProcessRow[];
  /** Some process could not be placed yet, so the list may be short. */
  readonly unsure: boolean;
  /** A process has joined or left since the last look. */
  readonly changed: boolean;
}

/** Everything that one leader started, however it has since hidden. */
export class Tree {
  readonly #scanner: Scanner;
  readonly #leader: number;
  readonly #traces: Traces;
  #members = new Map<number, ProcessRow>();
  #undecided: number[] = [];
  #changed = false;
  /** The leader's pid names our group and session only for as long as something of ours pins it. */
  #pin: 'leader' | 'justReaped' | 'members' | 'none' = 'leader';

  constructor(scanner: Scanner, leader: number, traces: Traces) {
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

  inSession(row: ProcessRow): boolean {
    return row.session === this.#leader || row.group === this.#leader;
  }

  scan(): Sighting | Promise<Sighting> {
    return this.#scanner.look([...this.#members.keys(), ...this.#undecided], this.#leader);
  }

  /** Takes in a scan, and says how the tree differs from the last look. */
  look(sighting: Sighting): Look {
    this.absorb(sighting);
    const changed = this.#changed;
    this.#changed = false;
    return { members: this.members, unsure: this.#undecided.length > 0, changed };
  }

  /** Sorts out which of the processes in a scan are ours. */
  absorb(sighting: Sighting): void {
    // Should this throw, the next scan has them all again.
    this.#undecided = sighting.rows.map(({ pid }) => pid);
    const isKnown = (row: ProcessRow): boolean => this.#members.get(row.pid)?.born === row.born;
    const rows = sighting.rows.filter((row) => row.pid !== this.#leader || this.#pin === 'none' || isKnown(row));
    const trustSession =
      this.#pin === 'members'
        ? !sighting.reused || rows.some((row) => isKnown(row) && this.inSession(row))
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
    claim(rows.filter((row) => isKnown(row) || (trustSession && this.inSession(row))));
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
      this.#pin = trustSession && found.some((row) => this.inSession(row)) ? 'members' : 'none';
  }
}
