import type { Channel } from '../../port.ts';
import { Call, type Closure, PRINTS, type Site, type Steps } from './code.ts';
import { type Completion, Fiber } from './fiber.ts';
import { SIGPIPE_STATUS } from './streams.ts';
import { Cancelled, Exit, Failure, kindOf, type Unwind, type Value } from './values.ts';

/** Stages joined by byte edges. Each runs on a fiber of its own, with a real pipe to the next. */
export function* runPipeline({ fiber, capture }: Site, stages: readonly Closure[]): Steps {
  const { context } = fiber;
  const pipes: [Channel, Channel][] = [];
  let completions: Completion[];
  try {
    while (pipes.length < stages.length - 1) pipes.push(yield { firm: context.run.system.openPipe() });
    const running = stages.map(async (stage, index) => {
      const [input, output] = [pipes[index - 1]?.[0], pipes[index]?.[1]];
      const streams = { stdin: input ?? context.stdin, stdout: output ?? context.stdout };
      const completion = await new Fiber(
        { ...context, ...streams },
        new Call(stage, [], output ? PRINTS : capture),
        fiber.depth,
      ).ended;
      input?.close();
      output?.close();
      return completion;
    });
    completions = yield { firm: Promise.all(running) };
  } finally {
    for (const channel of pipes.flat()) channel.close();
  }

  const unwinds = completions.map((completion, index): Unwind | undefined => {
    if (index === stages.length - 1) return completion.unwind;
    if (completion.unwind)
      return completion.unwind instanceof Failure && completion.unwind.status === SIGPIPE_STATUS
        ? undefined
        : completion.unwind;
    const { value } = completion as { value: Value };
    if (value === null) return undefined;
    const hint = 'pipe it through to-lines, to-json or to-string first';
    return new Failure(`this gives ${kindOf(value)}, but the next stage reads bytes`, {
      at: stages[index]?.code.at,
      hint,
    });
  });
  const unwind =
    unwinds.find((each) => each instanceof Cancelled) ??
    unwinds.find((each) => each instanceof Exit) ??
    unwinds.find(Boolean);
  if (unwind) throw unwind;
  return (completions.at(-1) as { value: Value }).value;
}

/** The arms of `?`: the first success, or the last failure. */
export function* firstSuccess({ capture }: Site, arms: readonly Value[]): Steps {
  for (const arm of arms.slice(0, -1)) {
    try {
      return yield new Call(arm, [], capture);
    } catch (unwind) {
      if (!(unwind instanceof Failure)) throw unwind;
    }
  }
  return yield new Call(arms.at(-1) as Value, [], capture);
}
