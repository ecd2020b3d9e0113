import { AsyncLocalStorage, createHook } from 'node:async_hooks';

type Fail = (message: string) => void;

/** These end within the present tick, or only print. */
const HARMLESS = new Set(['PROMISE', 'TickObject', 'Microtask', 'WRITEWRAP', 'TTYWRAP', 'PIPEWRAP', 'SIGNALWRAP']);
const ADVICE: Readonly<Record<string, string>> = {
  Timeout: 'a real timer; use world.sleep(ms)',
  Immediate: 'setImmediate; use world.pause(name)',
};

/** Where the harness did it: the first frame that is neither Node's nor this file's. */
function callSite(): string {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 30;
  const frames = (new Error().stack ?? '').split('\n').slice(4);
  Error.stackTraceLimit = stackTraceLimit;
  return frames.find((frame) => !/[( ]node:|<anonymous>\)/.test(frame))?.trim() ?? '';
}

const current = new AsyncLocalStorage<Fail>();

function notice(what: string): void {
  current.getStore()?.(`the harness is not repeatable: it used ${what} (${callSite()})`);
}

/** Runs a part of the harness. Whatever comes of it that no schedule can repeat goes to `fail`. */
export const watched = <Result>(fail: Fail, work: () => Result): Result => current.run(fail, work);

/** For the length of `work`, real timers, I/O and randomness are noticed, and unhandled rejections are ours. */
export async function guarded<Result>(
  onRejection: (reason: unknown) => void,
  work: () => Promise<Result>,
): Promise<Result> {
  const hook = createHook({
    init(_, type) {
      if (!HARMLESS.has(type)) notice(ADVICE[type] ?? `real I/O (${type}); put world.pause(name) in its place`);
    },
  }).enable();
  const { random } = Math;
  Math.random = () => {
    notice('Math.random; pass it a fixed value');
    return random();
  };
  // A test runner's own listener would fail the test, though the rejection is what was being looked for.
  const others = process.listeners('unhandledRejection');
  process.removeAllListeners('unhandledRejection').on('unhandledRejection', onRejection);
  try {
    return await work();
  } finally {
    process.off('unhandledRejection', onRejection);
    for (const listener of others) process.on('unhandledRejection', listener);
    Math.random = random;
    hook.disable();
    current.disable();
  }
}
