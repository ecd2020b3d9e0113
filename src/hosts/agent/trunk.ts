import type { LanguageModel } from 'ai';
import type { Shell } from '../../index.ts';
import { faceSignals, type Shutdown } from '../lifetime.ts';
import { openTools } from '../tools/for-host.ts';
import type { ToolOptions } from '../tools/toolset.ts';
import { Agent, type Team } from './agent.ts';
import { systemPrompt } from './instructions.ts';
import type { Conclusion } from './loop.ts';
import { Transcript } from './transcript.ts';

export interface TrunkOptions {
  readonly model: LanguageModel;
  readonly resume: boolean;
  readonly maxSteps: number;
  readonly contextTokens: number;
  readonly tools: ToolOptions;
  readonly onShell?: ((shell: Shell) => void) | undefined;
}

/** The agent that the user talks to. */
export interface Trunk {
  readonly agent: Agent;
  readonly shutdown: Shutdown;
}

const RESUMED =
  '[This conversation was resumed. The shell is new: its earlier state, workers and sub-agents are gone.]';

/** The one constructor. Whatever a trunk needs, signals included, one made after /clear gets too. */
export function bootTrunk(
  options: TrunkOptions,
  host: Pick<Team, 'observer' | 'onWake' | 'onFinish'> & { readonly interactive: boolean },
): Trunk {
  const { model, maxSteps, contextTokens, resume } = options;
  const cwd = options.tools.cwd ?? process.cwd();
  const transcript = resume ? Transcript.resume(cwd) : Transcript.start(cwd);
  const tools = openTools(options.tools);
  options.onShell?.(tools.shell);
  const system = systemPrompt(tools.shell.cwd, tools.sandbox);
  const agent = new Agent({ model, maxSteps, contextTokens, system, ...host }, tools, transcript);
  agent.open({ label: 'main', background: false, warns: !host.interactive && !options.tools.keepWorkers });
  if (resume) agent.loop.receive(RESUMED, false);
  return { agent, shutdown: faceSignals(tools.shell, (signal) => signal !== 'SIGINT' || !host.interactive) };
}

/** Why a prompt got no whole answer, for the user. */
export function problemOf({ reason, text }: Conclusion, maxSteps: number): string | undefined {
  const problems: Partial<Record<typeof reason, string>> = {
    failed: text,
    stepCap: `stopped after ${maxSteps} steps; --max-steps raises that`,
    cutOff: "the answer was cut off by the model's token limit",
    refused: 'the model, or its provider, refused to answer',
  };
  return problems[reason];
}
