import { text as readText } from 'node:stream/consumers';
import type { Shell } from '../../index.ts';
import { faceSignals, type Shutdown, stopLeftovers } from '../lifetime.ts';
import { say } from '../render.ts';
import { HostError } from '../script.ts';
import { ABORTED_STATUS, INTERRUPTED_STATUS } from '../statuses.ts';
import { Editor } from '../terminal/editor.ts';
import { History } from '../terminal/history.ts';
import { Keyboard } from '../terminal/keyboard.ts';
import { paint } from '../terminal/style.ts';
import { openTools } from '../tools/for-host.ts';
import type { ToolOptions } from '../tools/toolset.ts';
import { Agent, type Team } from './agent.ts';
import type { Conclusion } from './loop.ts';
import { modelFor } from './provider.ts';
import { Screen } from './screen.ts';
import { Transcript } from './transcript.ts';

interface AgentOptions {
  readonly model: string;
  readonly baseUrl: string | undefined;
  readonly prompt: string | undefined;
  readonly resume: boolean;
  readonly maxSteps: number;
  readonly tools: ToolOptions;
  readonly onShell?: ((shell: Shell) => void) | undefined;
}

const RESUMED =
  '[This conversation was resumed. The shell is new: its earlier state, workers and sub-agents are gone.]';
const HELP = `Esc, Ctrl-C   stop this prompt's work. Workers and background sub-agents are spared
Ctrl-\\        kill everything, and leave
/agents       list the sub-agents and workers
/clear        stop them all, and start again with a new shell and conversation
/exit, Ctrl-D leave`;

interface Trunk {
  readonly agent: Agent;
  readonly shutdown: Shutdown;
}

/** The one constructor. Whatever a trunk needs, signals included, a rebuilt one gets too. */
function bootTrunk(options: AgentOptions, team: Team, resume: boolean, interactive: boolean): Trunk {
  const cwd = options.tools.cwd ?? process.cwd();
  const transcript = resume ? Transcript.resume(cwd) : Transcript.start(cwd);
  const tools = openTools(options.tools);
  options.onShell?.(tools.shell);
  const agent = new Agent(team, tools, transcript);
  if (resume) agent.inbox.push(RESUMED);
  return { agent, shutdown: faceSignals(tools.shell, (signal) => signal !== 'SIGINT' || !interactive) };
}

/** The only place where an exchange is minted for the trunk. */
async function exchange(
  agent: Agent,
  screen: Screen,
  prompt: string | undefined,
  maxSteps: number,
): Promise<Conclusion> {
  const scope = agent.tools.shell.scope();
  const conclusion = await agent.respond(prompt, scope);
  scope.cancel();
  screen.flush(agent);
  if (conclusion.reason === 'failed') say(conclusion.text);
  else if (conclusion.reason === 'stepCap') say(`stopped after ${maxSteps} steps; --max-steps raises that`);
  return conclusion;
}

async function oneShot(options: AgentOptions, team: Team, screen: Screen, prompt: string): Promise<number> {
  const { agent, shutdown } = bootTrunk(options, team, options.resume, false);
  const signalled = new Promise((resolve) => shutdown.signal.addEventListener('abort', resolve));
  let conclusion = await exchange(agent, screen, prompt, team.maxSteps);
  // There is no later prompt to bring a background sub-agent's answer, so wait for it.
  while (conclusion.reason === 'answered' && agent.children.size + agent.inbox.length > 0 && !shutdown.signal.aborted) {
    if (agent.inbox.length === 0) await Promise.race([signalled, ...agent.children.values()]);
    else conclusion = await exchange(agent, screen, undefined, team.maxSteps);
  }
  await agent.tools.spareWorkers();
  await stopLeftovers(agent.tools.shell);
  return shutdown.status ?? { answered: 0, cancelled: INTERRUPTED_STATUS, failed: 1, stepCap: 1 }[conclusion.reason];
}

async function converse(options: AgentOptions, makeTeam: (screen: Screen) => Team): Promise<number> {
  const history = new History('agent');
  const keyboard = new Keyboard(() => void trunk.agent.tools.close());
  const editor = new Editor(keyboard, history);
  const screen = new Screen(process.stdout, (line) => editor.printAbove(line));
  const team = makeTeam(screen);
  const boot = (resume: boolean): Trunk => {
    const booted = bootTrunk(options, team, resume, true);
    booted.shutdown.signal.addEventListener('abort', () => editor.abandon());
    return booted;
  };
  let trunk = boot(options.resume);
  const show = (lines: readonly string[]): void => {
    for (const line of lines) screen.note(trunk.agent, line);
  };
  console.log(
    paint(
      'dim',
      `${options.resume ? `Resumed ${trunk.agent.transcript.messages.length} messages. ` : ''}Esc interrupts, and /help lists the rest.`,
    ),
  );

  let aborted = false;
  while (!aborted && !trunk.shutdown.signal.aborted) {
    const { agent } = trunk;
    const { shell } = agent.tools;
    const entered = await editor.read(paint('bold', 'you> '), '   > ');
    aborted = entered.kind === 'quit';
    const line = entered.kind === 'text' ? entered.text.trim() : '';
    if (entered.kind === 'end' || line === '/exit') break;
    if (line === '') continue;
    history.add(line);
    if (line === '/agents') show(screen.outline(agent).length > 0 ? screen.outline(agent) : ['Nothing is running.']);
    else if (line === '/clear') {
      await agent.tools.close();
      trunk = boot(false);
      show(['Cleared.']);
    } else if (/^\/\w+$/.test(line)) console.log(HELP);
    else {
      keyboard.listen((key) => {
        if (key.sequence === '\x1c') aborted = true;
        if (aborted) void shell.abort();
        else if (key.name === 'escape' || (key.ctrl && key.name === 'c')) shell.interrupt();
        else keyboard.putBack(key);
      });
      const { reason } = await exchange(agent, screen, line, team.maxSteps);
      keyboard.release();
      const running = screen.outline(agent);
      if (reason === 'cancelled') show(['Interrupted.']);
      if (running.length > 0)
        show(['Still running (Ctrl-\\ kills everything):', ...running.map((each) => `  ${each}`)]);
    }
  }
  if (aborted) await trunk.agent.tools.shell.abort();
  await trunk.agent.tools.spareWorkers();
  await stopLeftovers(trunk.agent.tools.shell);
  return aborted ? ABORTED_STATUS : (trunk.shutdown.status ?? 0);
}

export async function runAgent(options: AgentOptions): Promise<number> {
  // A missing sandbox is the first thing to hear of, before any key is asked for.
  await openTools({ ...options.tools, journal: undefined }).close();
  const model = await modelFor(options.model, options.baseUrl);
  const makeTeam = (observer: Screen): Team => ({ model, maxSteps: options.maxSteps, observer, born: 0 });
  if (options.prompt === undefined && process.stdin.isTTY && process.stdout.isTTY) return converse(options, makeTeam);
  const prompt = options.prompt ?? (await readText(process.stdin));
  if (prompt.trim() === '') throw new HostError(2, 'the prompt is empty; give one with -p, or on stdin');
  const screen = new Screen(process.stderr, (line) => console.error(line));
  return oneShot(options, makeTeam(screen), screen, prompt);
}
