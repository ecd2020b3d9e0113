import { type Backend, closePipes, type Leader, type Program, sendSignal } from '../backends/backend.ts';
import { runtime } from '../backends/runtime.ts';
import { SYSTEM_PATH } from '../paths.ts';
import { enclosingMarks } from '../processes/marks.ts';
import script from './guardian.sh?raw';
import sweep from './sweep.ts?program';

/** A guardian that dies this young is replaced only after a pause, so that restarting it cannot keep the host busy. */
const SHORTEST_LIFE_MS = 50;

/** One running guardian.sh. */
interface Post {
  readonly backend: Backend;
  readonly started: Promise<Leader>;
  readonly ended: Promise<void>;
  leader?: Leader;
  over?: boolean;
}

const wards = new Set<Ward>();
/** All that a replacement would have to be told. */
const notes = new Map<string, string>();
let post: Post | undefined;

function program(): Program {
  const env = {
    // In the environment, the code stays out of process listings and of patterns that match them.
    GUARDIAN: script,
    SWEEP: sweep,
    RUNTIME: process.execPath,
    EVALUATE: runtime.evaluate,
    // Without this, Electron's executable would start the application again.
    ELECTRON_RUN_AS_NODE: '1',
    LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH ?? '',
    PATH: `${SYSTEM_PATH}:${process.env.PATH ?? ''}`,
    ...enclosingMarks(),
  };
  return {
    path: '/bin/sh',
    argv: ['sh', '-c', 'eval "$GUARDIAN"', 'turnscope-guardian'],
    env,
    cwd: '/',
    control: false,
  };
}

const send = (line: string): void => post?.leader?.stdin?.write(Buffer.from(line));

function replace(): void {
  const [ward] = [...wards].sort((one, other) => Number(!one.backend.lifeline) - Number(!other.backend.lifeline));
  // After a failure, the next spawn tries again and reports it.
  ward?.ready().catch(() => {});
}

function start(backend: Backend): Post {
  const startedAt = performance.now();
  let onEnded!: () => void;
  const exited = (): void => {
    if (self.leader) closePipes(self.leader);
    self.over = true;
    onEnded();
    if (post !== self) return;
    post = undefined;
    if (performance.now() - startedAt > SHORTEST_LIFE_MS) replace();
    else setTimeout(replace, SHORTEST_LIFE_MS).unref();
  };
  const spawn = async (): Promise<Leader> =>
    backend.spawn(
      program(),
      { stdin: 'pipe', stdout: backend.lifeline?.() ?? 'null', stderr: 'null', terminal: false },
      { exited },
    );
  const self: Post = {
    backend,
    ended: new Promise((resolve) => {
      onEnded = resolve;
    }),
    started: spawn().then(
      (leader) => {
        self.leader = leader;
        for (const [key, text] of post === self ? notes : []) send(`+ ${key} ${text}\n`);
        return leader;
      },
      (error: unknown) => {
        if (post === self) post = undefined;
        throw error;
      },
    ),
  };
  return self;
}

/** Ends a guardian with SIGKILL. Closing its pipe instead would look like the host's death, and start a clean-up. */
async function dismiss(outgoing: Post): Promise<void> {
  const leader = await outgoing.started.catch(() => undefined);
  if (!leader || outgoing.over || !sendSignal({ pid: leader.pid }, 'SIGKILL')) return;
  leader.keepAlive(true);
  await outgoing.ended;
}

/**
 * One engine's use of the guardian, of which the host has one: a process that stops whatever the host leaves behind,
 * even after SIGKILL. A worker thread can end apart from its process, and so has a guardian of its own.
 */
export class Ward {
  readonly backend: Backend;
  readonly #standing: [key: string, text: string];

  /**
   * The guardian keeps this note for as long as the engine lives. It cleans up only if it has a note, so it must always
   * have one.
   */
  constructor(backend: Backend, key: string, text: string) {
    this.backend = backend;
    this.#standing = [key, text];
  }

  /** Resolves once a guardian is running. Nothing else may be started before that. */
  async ready(): Promise<void> {
    wards.add(this);
    this.note(...this.#standing);
    // Only a guardian from a backend with holders keeps those alive after the host.
    const outgoing = post && this.backend.lifeline && !post.backend.lifeline ? post : undefined;
    if (!post || outgoing) post = start(this.backend);
    await post.started.finally(() => outgoing && dismiss(outgoing));
  }

  note(key: string, text: string): void {
    if (notes.get(key) === text) return;
    notes.set(key, text);
    send(`+ ${key} ${text}\n`);
  }

  forget(key: string): void {
    if (notes.delete(key)) send(`- ${key}\n`);
  }

  /** The guardian goes with the last ward, unless it has been left something that could not be stopped. */
  async leave(): Promise<void> {
    this.forget(this.#standing[0]);
    const last = wards.delete(this) && wards.size === 0 && notes.size === 0 ? post : undefined;
    if (!last) return;
    post = undefined;
    await dismiss(last);
  }
}
