import { stopLeftovers } from '../lifetime.ts';
import { ABORTED_STATUS } from '../statuses.ts';
import { Editor } from '../terminal/editor.ts';
import { History } from '../terminal/history.ts';
import { Keyboard, type Keypress } from '../terminal/keyboard.ts';
import { paint } from '../terminal/style.ts';
import type { Conclusion } from './loop.ts';
import { Screen } from './screen.ts';
import { bootTrunk, problemOf, type Trunk, type TrunkOptions } from './trunk.ts';

const HELP = `Enter         send a prompt. While the agent works, it is read after the running call
Esc, Ctrl-C   stop this prompt's work. Workers and background sub-agents are spared
Ctrl-\\        kill everything, and leave
/agents       list the sub-agents and workers
/compact      replace the earlier steps with notes, to make room
/clear        stop everything, and start again with a new shell and conversation
/exit, Ctrl-D leave`;

/** The agent on a terminal. The editor reads all the time, and shows no prompt while the agent works and nothing is typed. */
export async function converse(options: TrunkOptions): Promise<number> {
  const history = new History('agent');
  const keyboard = new Keyboard(() => void trunk.agent.tools.close());
  const editor = new Editor(keyboard, history);
  const screen = new Screen(process.stdout, {
    line: (line) => editor.printAbove(line),
    words: (text) => editor.stream(text),
  });
  let [working, closing] = [false, false];

  function show(...lines: string[]): void {
    for (const line of lines) screen.note(trunk.agent, line);
  }

  function setWorking(now: boolean): void {
    working = now;
    editor.hush(now);
  }

  function onFinish(conclusion: Conclusion): void {
    if (closing) return;
    const problem = conclusion.reason === 'cancelled' ? 'Interrupted.' : problemOf(conclusion, options.maxSteps);
    const running = screen.outline(trunk.agent).map((each) => `  ${each}`);
    if (problem) show(problem);
    if (running.length > 0) show('Still running (Ctrl-\\ kills everything):', ...running);
    setWorking(false);
  }

  function boot(resume: boolean): Trunk {
    const host = { observer: screen, interactive: true, onWake: () => setWorking(true), onFinish };
    const booted = bootTrunk({ ...options, resume }, host);
    booted.shutdown.signal.addEventListener('abort', () => editor.abandon());
    closing = false;
    return booted;
  }

  function interrupts({ name, ctrl }: Keypress): boolean {
    const isStop = working && (name === 'escape' || (ctrl === true && name === 'c'));
    if (isStop) trunk.agent.tools.shell.interrupt();
    return isStop;
  }

  let trunk = boot(options.resume);
  const resumed = options.resume ? `Resumed ${trunk.agent.transcript.messages.length} messages. ` : '';
  console.log(paint('dim', `${resumed}Esc interrupts, and /help lists the rest.`));

  let aborted = false;
  while (!aborted && !trunk.shutdown.signal.aborted) {
    const { agent } = trunk;
    const entered = await editor.read(paint('bold', 'you> '), '   > ', interrupts);
    aborted = entered.kind === 'quit';
    const line = entered.kind === 'text' ? entered.text.trim() : '';
    if (entered.kind === 'end' || line === '/exit') break;
    if (line === '') continue;
    history.add(line);
    if (line === '/agents')
      show(...(screen.outline(agent).length > 0 ? screen.outline(agent) : ['Nothing is running.']));
    else if (line === '/compact') agent.loop.compact();
    else if (line === '/clear') {
      closing = true;
      await agent.tools.close();
      trunk = boot(false);
      setWorking(false);
      show('Cleared.');
    } else if (/^\/\w+$/.test(line)) editor.printAbove(HELP);
    else agent.loop.receive(line, true);
  }
  closing = true;
  if (aborted) await trunk.agent.tools.shell.abort();
  await trunk.agent.tools.spareWorkers();
  await stopLeftovers(trunk.agent.tools.shell);
  return aborted ? ABORTED_STATUS : (trunk.shutdown.status ?? 0);
}
