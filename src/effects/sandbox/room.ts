import { setTimeout as sleep } from 'node:timers/promises';
import { type Backend, closePipes, type Leader, type Reader, sendSignal } from '../backends/backend.ts';
import { quietly } from '../errors.ts';
import { withExeca } from '../execa.ts';
import { SYSTEM_PATH } from '../paths.ts';
import { enclosingMarks } from '../processes/marks.ts';
import { Door, openNamespace } from './door.ts';
import init from './init.sh?raw';
import { type Mount, OUR_FILES } from './layout.ts';
import { explain, namespaceArguments, sandboxError, type Tools } from './tools.ts';

/**
 * How long closing waits for the sandbox to end. A process that cannot be killed would otherwise make it wait for ever.
 */
const LONGEST_ENDING_MS = 1000;
const ENV = { PATH: SYSTEM_PATH };

/**
 * If the host has died and nobody reads its `--info-fd`, bubblewrap exits, and leaves a child that waits for it for ever.
 * So it is given a reading end of that pipe too.
 */
const LAUNCHING = '{ command exec 4</proc/self/fd/1; } 2>/dev/null; exec "$@"';

/**
 * A script that adds mounts to a running sandbox. It takes three words for each: the kind, the source and the path. A
 * path that has disappeared meanwhile is no error.
 */
const MOUNTING = `while [ $# -gt 0 ]; do
  case $1 in
    folder) mount -n -t tmpfs -o ro,mode=755 hidden "$3" ;;
    *) mount -n --rbind "$2" "$3" && mount -n -o remount,bind,ro,nosuid,nodev "$3" ;;
  esac || [ ! -e "$3" ] || exit
  shift 3
done`;

/** All that a pipe gives until it ends, or until `isAll` says so. */
function textOf(reader: Reader | undefined, isAll: (text: string) => boolean = () => false): Promise<string> {
  let text = '';
  return new Promise((resolve) => {
    reader?.start(
      (chunk) => {
        text += chunk;
        if (isAll(text)) resolve(text);
      },
      () => resolve(text),
    );
  });
}

export interface RoomPlan {
  readonly mounts: readonly string[];
  readonly ownNetwork: boolean;
  readonly graceMs: number;
}

/** One running bubblewrap, which holds a set of namespaces and does nothing in them. */
export class Room {
  readonly door: Door;
  /** Something in it was disowned, so it stays for as long as any process does. */
  #kept = false;
  #over = false;
  readonly #bwrap: Leader;
  readonly #init: number;
  readonly #ended: Promise<void>;

  private constructor(door: Door, bwrap: Leader, init: number, ended: Promise<void>) {
    this.door = door;
    this.#bwrap = bwrap;
    this.#init = init;
    this.#ended = ended.then(() => {
      this.#over = true;
    });
  }

  static async open(backend: Backend, tools: Tools, { mounts, ownNetwork, graceMs }: RoomPlan): Promise<Room> {
    // bubblewrap waits for its stdin in order to make this file. That gives us time to open its first user namespace,
    // which owns the others, before it moves on to a second.
    const holding = tools.privileged ? [] : ['--file', '0', '/.turnscope'];
    const args = [
      ...namespaceArguments(tools),
      // With a capability that the others lack, the first process cannot be traced by them.
      ...(process.geteuid?.() === 0 ? ['--cap-add', 'CAP_SYS_PACCT'] : []),
      ...(ownNetwork ? ['--unshare-net'] : []),
      ...[
        '--info-fd',
        '1',
        ...holding,
        ...mounts,
        '--chdir',
        '/',
        '/bin/sh',
        '-c',
        'eval "$INIT"',
        'turnscope-sandbox',
      ],
      String(Math.ceil(graceMs / 1000) + 2),
    ];
    let exited!: () => void;
    const ended = new Promise<void>((resolve) => {
      exited = resolve;
    });
    const bwrap = await backend.spawn(
      {
        path: '/bin/sh',
        argv: ['sh', '-c', LAUNCHING, 'sh', tools.bwrap, ...args],
        env: { ...ENV, INIT: init, ...enclosingMarks() },
        cwd: '/',
        control: true,
      },
      { stdin: 'pipe', stdout: 'pipe', stderr: 'pipe', terminal: false },
      { exited },
    );
    bwrap.keepAlive(true);
    const [complaints, ready] = [textOf(bwrap.stderr), textOf(bwrap.control, (text) => text.includes('\0'))];
    const pid = Number(
      /"child-pid": (\d+)\D/.exec(await textOf(bwrap.stdout, (text) => /"child-pid": \d+\D/.test(text)))?.[1],
    );
    const owner = tools.privileged ? undefined : quietly(() => openNamespace(pid, 'user'));
    bwrap.stdin?.end();
    const door =
      (await ready) && (owner || tools.privileged) ? quietly(() => new Door(tools, pid, owner, ownNetwork)) : undefined;
    if (door) {
      bwrap.keepAlive(false);
      return new Room(door, bwrap, pid, ended);
    }
    bwrap.control?.close();
    const [printed] = await Promise.all([complaints, ended]);
    closePipes(bwrap);
    throw sandboxError(explain(printed));
  }

  get isOver(): boolean {
    return this.#over;
  }

  /** Covers more paths. The source of each must be its own path, or among our files. */
  async cover(mounts: readonly Mount[]): Promise<void> {
    const words = mounts.flatMap(({ kind, path, source, isFolder }) => {
      if (kind === 'hide') return [isFolder ? 'folder' : 'file', '/dev/null', path];
      return ['read', source.includes('/redacted-') ? OUR_FILES + source.slice(source.lastIndexOf('/')) : path, path];
    });
    const [nsenter, ...args] = this.door.unconfined(['mnt', 'pid']);
    const { failed, stderr } = await withExeca((execa) =>
      execa(nsenter, [...args, '/bin/sh', '-c', MOUNTING, 'sh', ...words], {
        env: ENV,
        extendEnv: false,
        reject: false,
        stdin: 'ignore',
      }),
    );
    if (failed) throw sandboxError(`a new file could not be covered: ${stderr}`);
  }

  keep(): void {
    this.#kept = true;
    this.#bwrap.control?.write(Buffer.from('keep\n'));
  }

  /** Kills whatever is still in it, unless it is kept. */
  async close(): Promise<void> {
    this.door.close();
    if (!this.#kept && !this.#over && sendSignal({ pid: this.#init }, 'SIGKILL')) {
      const patience = new AbortController();
      this.#bwrap.keepAlive(true);
      await Promise.race([this.#ended, sleep(LONGEST_ENDING_MS, undefined, patience).catch(() => {})]);
      patience.abort();
      // What is left can only be unkillable, or a zombie that the system's init is slow to reap.
      if (!this.#over && sendSignal({ pid: this.#bwrap.pid }, 'SIGKILL')) await this.#ended;
    }
    closePipes(this.#bwrap);
  }
}
