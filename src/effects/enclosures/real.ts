import { setImmediate as nextTurnOfLoop } from 'node:timers/promises';
import type { Signal, SurveyTime } from '../../machines/commands.ts';
import type { Member } from '../../machines/events.ts';
import {
  type Backend,
  closePipes,
  type Leader,
  type LeaderEvents,
  type Program,
  sendSignal,
} from '../backends/backend.ts';
import type { Ward } from '../guardian/guardian.ts';
import { treeNote } from '../guardian/notes.ts';
import { SYSTEM_PATH } from '../paths.ts';
import { type Followed, FollowedProcess } from '../processes/followed.ts';
import { HeldTree } from '../processes/held-tree.ts';
import { innerPid, outerPids } from '../processes/inner-pids.ts';
import { keepLooking } from '../processes/lookout.ts';
import { MarkedTree } from '../processes/marked-tree.ts';
import { enclosingMarks, newMark, withMark } from '../processes/marks.ts';
import { familyOf, hasProc } from '../processes/proc-files.ts';
import type { ProcessRow, ProcessTable, Scanner, Sighting } from '../processes/table.ts';
import { isSameProcess, type Tree } from '../processes/tree.ts';
import type { Description, Enclosure } from './enclosure.ts';
import { Surveyor } from './surveyor.ts';

/** What the enclosures of one engine share. */
export interface Site {
  readonly backend: Backend;
  readonly table: ProcessTable;
  readonly ward: Ward;
  readonly graceMs: number;
}

/**
 * After this long, the guardian is also told how to find a tree without its holder, in case something kills the holder.
 */
const REMINDER_MS = 200;

const SINK: Program = {
  path: '/bin/sh',
  argv: ['sh', '-c', 'exec cat'],
  env: { PATH: SYSTEM_PATH },
  cwd: '/',
  control: false,
};

/** An enclosure of real processes: under a holder where the backend has them, and otherwise known by a mark. */
export class RealEnclosure implements Enclosure {
  readonly description: Description;
  readonly #site: Site;
  readonly #mark = newMark();
  readonly #followed: FollowedProcess[] = [];
  #outerPids = new Map<number, number>();
  #leader: Leader | undefined;
  #exited = false;
  #closed = false;
  #noted = false;
  #reminder: NodeJS.Timeout | undefined;
  #tree: Tree | undefined;
  #surveyor: Surveyor | undefined;
  #stopLooking: (() => void) | undefined;
  /** Set by `admit`, and called once there is a leader. */
  #track: ((leader: Leader) => void) | undefined;

  constructor(site: Site, description: Description) {
    this.description = description;
    this.#site = site;
    description.sandbox?.enter(this);
  }

  async spawn(events: LeaderEvents): Promise<Leader> {
    const { backend, table, ward, graceMs } = this.#site;
    const { sandbox, program } = this.description;
    await ward.ready();
    const door = sandbox && (await sandbox.door());
    // Before the spawn, since the host may be killed in the middle of it.
    if (!backend.lifeline) this.#tellGuardian();
    const { pty } = this.description.wiring;
    if (pty?.vacating) await pty.vacating;
    const marks = backend.lifeline ? enclosingMarks() : withMark(this.#mark);
    const marked = { ...program, env: { ...program.env, ...sandbox?.environment, ...marks } };
    const exited: LeaderEvents['exited'] = (exit) => {
      this.#exited = true;
      this.#tree?.leaderReaped();
      if (this.#leader) table.leaders?.delete(this.#leader.pid);
      events.exited(exit);
    };
    const leader = await backend.spawn(
      door && !backend.lifeline ? door.leadingIn(marked, this.#mark) : { ...marked, door },
      this.description.wiring,
      { ...events, exited },
      { mark: this.#mark, graceMs },
    );
    this.#leader = leader;
    if (!this.#exited && !leader.holder) table.leaders?.add(leader.pid);
    this.#track?.(leader);
    if (!leader.holder) this.#tellGuardian();
    return leader;
  }

  admit(onSurvey: (members: Member[]) => void): void {
    const { backend, table } = this.#site;
    // A scanner sees only processes that start after it, so it is made before the leader can start any.
    const scanner = backend.lifeline ? undefined : table.scanner();
    this.#track = (leader) => {
      const tree = leader.holder
        ? new HeldTree(leader.holder, leader.pid, (known) => this.#search(leader, table.scanner(true), known))
        : this.#search(leader, scanner as Scanner, []);
      if (this.#exited) tree.leaderReaped();
      this.#tree = tree;
      if (leader.holder) this.#reminder = setTimeout(() => this.#tellGuardian(), REMINDER_MS).unref();
      this.#surveyor = new Surveyor(tree, leader.pid, backend.watchExit, (rows) => {
        // An empty tree needs no note: it is about to be disposed of, and the guardian is told then.
        if (rows.length > 0 && this.#noted) this.#tellGuardian();
        onSurvey(rows.map(({ pid, name, group }) => ({ pid, name, grouped: tree.pinned && group === leader.pid })));
      });
    };
    if (this.#leader) this.#track(this.#leader);
  }

  survey(when: SurveyTime): void {
    this.#surveyor?.survey(when, !this.#exited);
  }

  pids(): number[] {
    const leader = this.#closed ? undefined : this.#leader;
    if (!leader) return [];
    const known = [
      ...(this.#exited ? [] : [leader.pid]),
      ...(leader.holder ? [] : (this.#tree?.members ?? []).map(({ pid }) => pid)),
    ];
    if (!hasProc) return known;
    const held = leader.holder ? familyOf(leader.holder.pid).slice(1) : known.flatMap(familyOf);
    return [...new Set([...known.slice(0, 1), ...held])];
  }

  hurry(): void {
    this.#surveyor?.hurry();
  }

  follow(pid: number): Followed | undefined {
    const { sandbox } = this.description;
    if (this.#closed || !this.#leader) return undefined;
    if (sandbox && !this.#outerPids.has(pid)) this.#outerPids = outerPids(this.#leader.pid);
    const outer = sandbox ? this.#outerPids.get(pid) : pid;
    if (!outer || outer <= 1 || outer === process.pid) return undefined;
    const followed = new FollowedProcess(this.#site.backend, outer, sandbox ? innerPid : (same) => same);
    this.#followed.push(followed);
    return followed;
  }

  signal(signals: readonly Signal[], group: number | null, pids: readonly number[]): void {
    for (const signal of signals) {
      if (group !== null) sendSignal({ group }, signal);
      for (const pid of pids) sendSignal({ pid }, signal);
    }
  }

  dispose(): Promise<void> {
    const { pty } = this.description.wiring;
    const disposed = this.#dispose();
    if (pty) pty.vacating = disposed;
    return disposed;
  }

  async #dispose(): Promise<void> {
    const isEmpty = !this.#leader || (this.#exited && !this.#tree?.members.length);
    if (!isEmpty) this.#tellGuardian();
    this.#stopFollowing();
    // The rest wakes other processes, which can wait until the caller has its result.
    await nextTurnOfLoop();
    this.#closeStreams();
    if (!isEmpty) return;
    await this.#forget();
    this.description.sandbox?.leave(this);
  }

  async letGo(): Promise<void> {
    this.#stopFollowing();
    this.description.sandbox?.keep();
    const forgotten = this.#forget();
    // With no reader on its pipes a process would die of SIGPIPE, so each gets a `cat`.
    const sinks = [this.#leader?.stdout, this.#leader?.stderr].map(
      (stdin) =>
        stdin?.open &&
        this.#site.backend.spawn(
          SINK,
          { stdin, stdout: 'null', stderr: 'null', terminal: false },
          { exited: () => {} },
        ),
    );
    await Promise.allSettled([forgotten, ...sinks]);
    this.#closeStreams();
  }

  #search(leader: Leader, scanner: Scanner, known: readonly ProcessRow[]): Tree {
    const { table } = this.#site;
    const earlier = new Map(known.map((row) => [row.pid, row]));
    const tree = new MarkedTree(table, scanner, leader.pid, {
      marks: [this.#mark],
      pipeLinks: leader.pipeLinks(),
      knows: (row) => isSameProcess(earlier.get(row.pid), row),
      bystander: () => leader.terminal?.sentinel,
    });
    if (!table.incremental) return tree;
    this.#stopLooking = keepLooking(() => {
      try {
        tree.absorb(tree.scan() as Sighting);
        this.#tellGuardian();
      } catch {
        // What a failed look misses, the next one reads.
      }
    });
    return tree;
  }

  /** The guardian finds a holder by itself. This is for a tree that has none, or may lose it. */
  #tellGuardian(): void {
    if (this.#closed) return;
    this.#noted = true;
    const { ward, table, graceMs } = this.#site;
    const [leader, tree] = [this.#leader, this.#tree];
    const sid = leader && (tree?.pinned ?? !this.#exited) ? leader.pid : 0;
    const strays = tree?.members.filter((row) => row.sid !== sid) ?? [];
    const pipeLinks = leader && !leader.holder ? leader.pipeLinks() : [];
    ward.note(this.#mark, treeNote({ graceMs, table: table.name, sid, pipeLinks, strays }));
  }

  #stopFollowing(): void {
    this.#closed = true;
    this.#surveyor?.close();
    for (const followed of this.#followed.splice(0)) followed.release();
    this.#stopLooking?.();
    clearTimeout(this.#reminder);
  }

  #closeStreams(): void {
    if (!this.#leader) return;
    this.#leader.keepAlive(false);
    this.#leader.terminal?.takeBack();
    closePipes(this.#leader);
  }

  async #forget(): Promise<void> {
    this.#site.ward.forget(this.#mark);
    await this.#leader?.holder?.release();
  }
}
