import type { ProgramStage } from '../runtime/programs.ts';
import type { Command, Redirect, Stage } from '../syntax/ast.ts';

/** Programs that run as one process group, and the redirects that apply to them as a whole. */
interface Segment {
  readonly programs: { command: Command; stderr: ProgramStage['stderr'] }[];
  readonly redirects: Redirect[];
}

/** A stage's redirects as a segment can honour them. Undefined when it must run by itself. */
function classify({
  redirects,
}: Command): { stderr: ProgramStage['stderr']; input: Redirect[]; output: Redirect[] } | undefined {
  const last = redirects.at(-1);
  const discards = last?.operator === '2>' && last.target.kind === 'word' && last.target.text === '/dev/null';
  const stderr = last?.operator === '2>&1' ? 'stdout' : discards ? 'null' : 'shared';
  const rest = stderr === 'shared' ? redirects : redirects.slice(0, -1);
  const input = rest.filter(({ operator }) => operator === '<');
  const output = rest.filter(({ operator }) => operator === '>' || operator === '>>');
  return input.length + output.length === rest.length ? { stderr, input, output } : undefined;
}

/** Gathers each run of programs in a pipeline, so that it can have one group and the terminal. */
export function segments(stages: readonly Stage[], isProgram: (stage: Stage) => stage is Command): (Stage | Segment)[] {
  const runs: (Stage | Command[])[] = [];
  for (const stage of stages) {
    const run = runs.at(-1);
    const previous = Array.isArray(run) ? classify(run.at(-1) as Command) : undefined;
    if (!isProgram(stage)) runs.push(stage);
    else if (previous?.output.length === 0 && classify(stage)?.input.length === 0) (run as Command[]).push(stage);
    else runs.push([stage]);
  }
  return runs.map((run) => {
    if (!Array.isArray(run)) return run;
    if (run.length === 1)
      return { programs: [{ command: run[0] as Command, stderr: 'shared' }], redirects: (run[0] as Command).redirects };
    const classified = run.map((command) => ({
      command,
      ...(classify(command) as NonNullable<ReturnType<typeof classify>>),
    }));
    return { programs: classified, redirects: classified.flatMap(({ input, output }) => [...input, ...output]) };
  });
}
