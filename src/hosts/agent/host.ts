import { text as readText } from 'node:stream/consumers';
import { deferred } from '../../index.ts';
import { stopLeftovers } from '../lifetime.ts';
import { say } from '../render.ts';
import { HostError } from '../script.ts';
import { INTERRUPTED_STATUS } from '../statuses.ts';
import { openTools } from '../tools/for-host.ts';
import { converse } from './conversation.ts';
import type { Conclusion } from './loop.ts';
import { jsonLines, type Observer } from './observer.ts';
import { modelFor } from './provider.ts';
import { Screen } from './screen.ts';
import { bootTrunk, problemOf, type TrunkOptions } from './trunk.ts';

interface AgentOptions extends Omit<TrunkOptions, 'model'> {
  readonly model: string;
  readonly baseUrl: string | undefined;
  readonly prompt: string | undefined;
  readonly json: boolean;
}

async function oneShot(options: TrunkOptions, observer: Observer, prompt: string): Promise<number> {
  const last = deferred<Conclusion | undefined>();
  let working = false;
  const onWake = (): void => {
    working = true;
  };
  const onFinish = (conclusion: Conclusion): void => {
    working = false;
    // There is no later prompt to bring a background sub-agent's answer, so wait for it.
    if (conclusion.reason !== 'answered' || !conclusion.more) last.resolve(conclusion);
  };
  const { agent, shutdown } = bootTrunk(options, { observer, interactive: false, onWake, onFinish });
  shutdown.signal.addEventListener('abort', () => working || last.resolve(undefined));
  agent.loop.receive(prompt, true);
  const conclusion = await last.promise;
  const problem = conclusion && problemOf(conclusion, options.maxSteps);
  if (problem) say(problem);
  await agent.tools.spareWorkers();
  await stopLeftovers(agent.tools.shell);
  return shutdown.status ?? (conclusion?.reason === 'cancelled' ? INTERRUPTED_STATUS : problem ? 1 : 0);
}

export async function runAgent(options: AgentOptions): Promise<number> {
  // A missing sandbox is the first thing to hear of, before any key is asked for.
  await openTools({ ...options.tools, journal: undefined }).close();
  const trunk = { ...options, model: await modelFor(options.model, options.baseUrl) };
  if (options.prompt === undefined && !options.json && process.stdin.isTTY && process.stdout.isTTY)
    return converse(trunk);
  const prompt = options.prompt ?? (await readText(process.stdin));
  if (prompt.trim() === '') throw new HostError(2, 'the prompt is empty; give one with -p, or on stdin');
  const screen = new Screen(process.stderr, {
    line: (line) => console.error(line),
    words: (text) => process.stdout.write(text),
  });
  return oneShot(trunk, options.json ? jsonLines : screen, prompt);
}
