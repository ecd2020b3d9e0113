import { C, type Libc, lastError } from './libc.ts';

/** One call of a libc function. Its result is lost. A pointer is given as a number. */
export type Step = readonly [name: string, ...args: number[]];

export const CLONE = {
  VM: 0x100,
  FILES: 0x400,
  PIDFD: 0x1000,
  VFORK: 0x4000,
  PARENT: 0x8000,
  PARENT_SETTID: 0x100000,
  CHILD_CLEARTID: 0x200000,
  CHILD_SETTID: 0x1000000,
};

export const FUTEX = { WAIT: 0, WAKE: 1, WAKE_OP: 5 };

export const milliseconds = (count: number): Uint8Array =>
  new Uint8Array(BigInt64Array.of(0n, BigInt(count * 1e6)).buffer);

/** The size of a ucontext_t, the offset of its signal mask, and the numbers of two system calls. */
export const ABI =
  process.arch === 'x64'
    ? { contextBytes: 1024, mask: 296, futex: 202, nanosleep: 35 }
    : { contextBytes: 4608, mask: 40, futex: 98, nanosleep: 101 };

/** Each step has a slot: a context, and then a stack. */
const SLOT_BYTES = ABI.contextBytes + 2048;
/** `uc_link` and then `uc_stack`, as an offset in the context and a length. */
const [LINK, LINK_AND_STACK_BYTES] = [8, 32];
const POINTER_BYTES = 8;
const SIGCHLD = 17;

const ALL_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES, 0xff);
const NO_SIGNALS = Buffer.alloc(C.OPAQUE_BYTES);
const savedMask = Buffer.alloc(C.OPAQUE_BYTES);
const word = new Int32Array(1);
const header = Buffer.alloc(LINK_AND_STACK_BYTES);

function writePointer(memory: Buffer, offset: number, pointer: number): void {
  memory.writeUInt32LE(pointer % 2 ** 32, offset);
  memory.writeUInt32LE(Math.floor(pointer / 2 ** 32), offset + 4);
}

/**
 * Runs libc calls in a new process, between `clone` and `execve`, where no JavaScript can run. Each call is a
 * `makecontext` context whose `uc_link` is the next. The process shares the host's memory, as under `posix_spawn`, so
 * the cost does not grow with the host's size. It needs glibc: musl has no `makecontext`.
 */
export class Chains {
  readonly #libc: Libc;
  readonly #dlsym: (library: null, name: string) => number;
  readonly #malloc: (bytes: number) => number;
  readonly #free: (address: number) => void;
  readonly #memcpy: (to: number, from: Uint8Array, bytes: number) => void;
  readonly #read: (into: Int32Array, from: number, bytes: number) => void;
  readonly #getcontext: (context: number) => number;
  readonly #makecontext: (context: number, call: number, count: number, ...args: number[]) => void;
  readonly #clone: (
    call: number,
    stack: number,
    flags: number,
    argument: number,
    a: number,
    b: number,
    tid: number,
  ) => number;
  readonly #functions = new Map<string, number>();
  /** How soon the host notices that what it waits for will never come. */
  readonly #recheck: number;
  readonly #spareSlots: number[] = [];
  /** The calling thread's `errno`, which the new process shares. */
  readonly errno: number;

  /** Throws where libc lacks any of this. */
  constructor(libc: Libc) {
    const library = libc.koffi.load(null);
    this.#libc = libc;
    this.#makecontext = library.func(
      'void makecontext(uintptr_t, uintptr_t, int, long, long, long, long, long, long, long)',
    );
    this.#getcontext = library.func('int getcontext(uintptr_t)');
    this.#dlsym = library.func('uintptr_t dlsym(void *, const char *)');
    this.#malloc = library.func('uintptr_t malloc(size_t)');
    this.#free = library.func('void free(uintptr_t)');
    this.#memcpy = library.func('void memcpy(uintptr_t, void *, size_t)');
    this.#read = library.func('void memcpy(void *, uintptr_t, size_t)');
    this.#clone = library.func('int clone(uintptr_t, uintptr_t, int, uintptr_t, uintptr_t, uintptr_t, uintptr_t)');
    this.errno = library.func('uintptr_t __errno_location()')();
    this.#recheck = this.arena().bytes(milliseconds(100));
  }

  /**
   * Memory for steps and their arguments, until `free`. It is libc's, since a process may still be using it when the
   * JavaScript heap goes, at the end of a thread or of the host.
   */
  arena(): Arena {
    const blocks: number[] = [];
    const slots: number[] = [];
    const fill = (size: number, make: (address: number) => Uint8Array): number => {
      const address = this.#allocate(size);
      blocks.push(address);
      this.#memcpy(address, make(address), size);
      return address;
    };
    const takeSlot = (): number => slots[slots.push(this.#spareSlots.pop() ?? this.#newSlot()) - 1] as number;
    return {
      bytes: (content) => fill(content.length, () => content),
      text: (text) => fill(Buffer.byteLength(text) + 1, () => Buffer.from(`${text}\0`)),
      vector(list) {
        const text = Buffer.from(`${list.join('\0')}\0`);
        const pointers = Buffer.allocUnsafe((list.length + 1) * POINTER_BYTES).fill(0);
        return fill(pointers.length + text.length, (address) => {
          let next = address + pointers.length;
          for (const [index, item] of list.entries()) {
            writePointer(pointers, index * POINTER_BYTES, next);
            next += Buffer.byteLength(item) + 1;
          }
          return Buffer.concat([pointers, text]);
        });
      },
      link: (steps, then = 0, unmasked) =>
        steps.reduceRight((next, step) => this.#prepare(takeSlot(), step, next, step === unmasked), then),
      cloneArguments: (first, flags) => [
        this.#function('setcontext'),
        takeSlot() + SLOT_BYTES,
        flags | CLONE.VM | SIGCHLD,
        first,
      ],
      free: () => {
        for (const block of blocks.splice(0)) this.#free(block);
        this.#spareSlots.push(...slots.splice(0));
      },
    };
  }

  readInt(address: number): number {
    this.#read(word, address, word.byteLength);
    return word[0] as number;
  }

  /**
   * Blocks until the word at this address is zero, or `isComing` says that it never will be. It spins for the first
   * millisecond, since the wait is usually shorter than that, and waking from a sleep is slow.
   */
  awaitZero(address: number, isComing: () => boolean): void {
    const sleepsAt = performance.now() + 1;
    for (let value = this.readInt(address); value !== 0 && isComing(); value = this.readInt(address)) {
      if (performance.now() < sleepsAt) this.#libc.sched_yield();
      else this.#libc.syscall(ABI.futex, address, FUTEX.WAIT, value, this.#recheck);
    }
  }

  /** Zeroes a word, and wakes the process that waits on it. */
  clear(address: number): void {
    this.#memcpy(address, NO_SIGNALS, word.byteLength);
    this.#libc.syscall(ABI.futex, address, FUTEX.WAKE, 1, 0);
  }

  /** Changes a step that has not begun. */
  replace(step: number, call: Step, next: number): void {
    this.#prepare(step, call, next, false);
  }

  /** Starts a process, and runs `meanwhile` before this thread takes any signal. Gives the pid. */
  start(cloneArguments: CloneArguments, tid: number, meanwhile: (pid: number) => void): number {
    const libc = this.#libc;
    libc.pthread_sigmask(C.SIG_SETMASK, ALL_SIGNALS, savedMask);
    try {
      const pid = this.#clone(...cloneArguments, 0, 0, tid);
      if (pid < 0) throw lastError(libc);
      meanwhile(pid);
      return pid;
    } finally {
      libc.pthread_sigmask(C.SIG_SETMASK, savedMask, null);
    }
  }

  #prepare(
    slot: number,
    [name, a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0]: Step,
    next: number,
    unmasked: boolean,
  ): number {
    writePointer(header, 0, next);
    writePointer(header, POINTER_BYTES, slot + ABI.contextBytes);
    writePointer(header, 3 * POINTER_BYTES, SLOT_BYTES - ABI.contextBytes);
    this.#memcpy(slot + LINK, header, header.length);
    this.#memcpy(slot + ABI.mask, unmasked ? NO_SIGNALS : ALL_SIGNALS, POINTER_BYTES);
    this.#makecontext(slot, this.#function(name), 7, a, b, c, d, e, f, g);
    return slot;
  }

  #function(name: string): number {
    if (!this.#functions.has(name)) this.#functions.set(name, this.#dlsym(null, name));
    return this.#functions.get(name) as number;
  }

  #allocate(bytes: number): number {
    const address = this.#malloc(bytes);
    if (address === 0) throw lastError(this.#libc);
    return address;
  }

  #newSlot(): number {
    const slot = this.#allocate(SLOT_BYTES);
    this.#getcontext(slot);
    return slot;
  }
}

type CloneArguments = [call: number, stack: number, flags: number, argument: number];

/** Each call but `free` gives an address. */
export interface Arena {
  bytes(content: Uint8Array): number;
  text(text: string): number;
  /** A `char **` that ends in NULL. */
  vector(list: readonly string[]): number;
  /**
   * Gives the first of these steps, after which come those at `then`. The very last must not return. Signals are
   * blocked in all but `unmasked`, since the host's handlers must not run in another process.
   */
  link(steps: readonly Step[], then?: number, unmasked?: Step): number;
  /** The first four arguments of a `clone` whose process starts at that step. */
  cloneArguments(first: number, flags: number): CloneArguments;
  free(): void;
}
