import { homedir } from 'node:os';
import { createInterface } from 'node:readline';
import { printable, type Shell } from '../../index.ts';
import { Editor, type Entered } from '../terminal/editor.ts';
import { History } from '../terminal/history.ts';
import { Keyboard } from '../terminal/keyboard.ts';
import { paint } from '../terminal/style.ts';
import { OWN_COMMANDS } from './commands.ts';
import { complete } from './completion.ts';

/** Where the REPL's lines come from. */
export interface Input {
  readonly interactive: boolean;
  /** Oldest first. */
  readonly history: readonly string[];
  read(status: number, continuing: boolean): Promise<Entered>;
  remember(source: string): void;
  printAbove(text: string): void;
  /** Ends a read in progress, and reads no more. */
  close(): void;
}

function prompt(shell: Shell, language: string, status: number): string {
  const home = homedir();
  const { cwd } = shell;
  const place = printable(`${cwd}/`.startsWith(`${home}/`) ? `~${cwd.slice(home.length)}` : cwd);
  const count = shell.workers().length;
  const parts = [
    paint('cyan', place),
    status !== 0 && paint('red', `[${status}]`),
    count > 0 && paint('yellow', `(${count} worker${count > 1 ? 's' : ''})`),
    paint('bold', language === 'ral' ? 'ral>' : '$'),
  ];
  return `${parts.filter(Boolean).join(' ')} `;
}

export function terminalInput(shell: Shell, language: string): Input {
  const history = new History(language);
  const keyboard = new Keyboard(() => void shell.close());
  const editor = new Editor(keyboard, history, (line: string) => complete(line, shell, language, OWN_COMMANDS));
  const more = paint('dim', '> ');
  return {
    interactive: true,
    history: history.entries,
    read: (status, continuing) => editor.read(continuing ? more : prompt(shell, language, status), more),
    remember: (source) => history.add(source),
    printAbove: (text) => editor.printAbove(text),
    close: () => editor.abandon(),
  };
}

export function pipedInput(): Input {
  const reader = createInterface({ input: process.stdin, crlfDelay: Infinity });
  const lines = reader[Symbol.asyncIterator]();
  return {
    interactive: false,
    history: [],
    async read() {
      const { done, value } = await lines.next();
      return done ? { kind: 'end' } : { kind: 'text', text: value.replace(/^\uFEFF/, '') };
    },
    remember: () => {},
    printAbove: (text) => console.log(text),
    close() {
      reader.close();
      process.stdin.destroy();
    },
  };
}
