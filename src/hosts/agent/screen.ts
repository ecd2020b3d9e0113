import { printable } from '../../index.ts';
import { paint } from '../terminal/style.ts';
import { clean } from '../tools/clean.ts';
import type { Reply } from '../tools/results.ts';
import type { Agent } from './agent.ts';
import type { Observer } from './observer.ts';
import type { Call, Usage } from './provider.ts';

/** A command may flood, and the screen is for following along. */
const MOST_LIVE_LINES = 200;
const LONGEST_LINE = 2000;

interface Printer {
  line(line: string): void;
  words(text: string): void;
}

const noUsage = (): Usage => ({ inputTokens: 0, cachedTokens: 0, outputTokens: 0 });

/** The trunk's words go to stdout as they come. All else is whole lines, which in one-shot use go to stderr. */
export class Screen implements Observer {
  readonly #printer: Printer;
  readonly #stream: NodeJS.WriteStream;
  readonly #partial = new Map<Agent, string>();
  readonly #linesLeft = new WeakMap<Agent, number>();
  #midLine = false;
  /** Of all agents, since the trunk last ended a prompt. */
  #used = noUsage();

  constructor(stream: NodeJS.WriteStream, printer: Printer) {
    this.#stream = stream;
    this.#printer = printer;
  }

  text(agent: Agent, text: string): void {
    if (agent.parent) this.#lines(agent, text, '');
    else if (text) {
      this.#printer.words(text.split('\n').map(printable).join('\n'));
      this.#midLine = !text.endsWith('\n');
    }
  }

  call(agent: Agent, { name, input }: Call): void {
    this.#flush(agent);
    this.#linesLeft.set(agent, MOST_LIVE_LINES);
    const { command, background } = Object(input);
    const shown =
      name === 'shell' && typeof command === 'string'
        ? `$ ${command}${background ? '   (in the background)' : ''}`
        : `${name} ${JSON.stringify(input)}`;
    for (const line of shown.split('\n')) this.#line(agent, 'cyan', line);
  }

  output(agent: Agent, text: string): void {
    if ((this.#linesLeft.get(agent) ?? 0) > 0) this.#lines(agent, text, '  ');
  }

  result(agent: Agent, _: Call, { text, isError }: Reply): void {
    this.#flush(agent, '  ');
    this.#linesLeft.delete(agent);
    const lines = text.split('\n');
    // What comes before a command's verdict is its output, which has been shown.
    const remarks = lines.slice(lines.findLastIndex((line) => line.startsWith('[exit status ')));
    const notes = isError ? [text] : remarks.filter((line) => /^\[.*\]$/.test(line) && line !== '[exit status 0]');
    for (const line of notes) this.#line(agent, 'yellow', `  ${line}`);
  }

  note(agent: Agent, message: string): void {
    this.#line(agent, 'yellow', message);
  }

  /** It comes at the end of each response, so the next starts on a new line. */
  usage(agent: Agent, usage: Usage): void {
    this.#flush(agent);
    for (const key of ['inputTokens', 'cachedTokens', 'outputTokens'] as const) this.#used[key] += usage[key];
  }

  end(agent: Agent): void {
    this.#flush(agent);
    const { inputTokens, cachedTokens, outputTokens } = this.#used;
    if (agent.parent || inputTokens === 0) return;
    this.#used = noUsage();
    const cached = `${cachedTokens} cached, ${Math.round((100 * cachedTokens) / inputTokens)}%`;
    this.#line(agent, 'dim', `tokens: ${inputTokens} in (${cached}), ${outputTokens} out`);
  }

  /** The agents and workers under one, as an outline. */
  outline(top: Agent): string[] {
    const workers = (agent: Agent, indent: string): string[] =>
      agent.tools.shell.workers().map(({ id, name }) => `${indent}${id}: ${name}`);
    const lines = top.describeDescendants();
    return [
      ...workers(top, ''),
      ...top.descendants.flatMap((agent, index) => [
        lines[index] as string,
        ...workers(agent, '  '.repeat(agent.depth)),
      ]),
    ];
  }

  #flush(agent: Agent, indent = ''): void {
    const rest = this.#partial.get(agent);
    this.#partial.delete(agent);
    if (rest) this.#line(agent, 'dim', indent + clean(rest));
    this.#endLine();
  }

  #endLine(): void {
    if (this.#midLine) this.#printer.words('\n');
    this.#midLine = false;
  }

  #lines(agent: Agent, text: string, indent: string): void {
    const lines = ((this.#partial.get(agent) ?? '') + text).split('\n');
    this.#partial.set(agent, (lines.pop() as string).slice(-LONGEST_LINE));
    const left = this.#linesLeft.get(agent) ?? Infinity;
    this.#linesLeft.set(agent, left - lines.length);
    for (const line of lines.slice(0, Math.max(left, 0))) this.#line(agent, 'dim', indent + clean(line));
    if (left > 0 && lines.length >= left) this.#line(agent, 'dim', `${indent}…`);
  }

  #line(agent: Agent, colour: 'cyan' | 'dim' | 'yellow', line: string): void {
    this.#endLine();
    const prefix = agent.parent ? `${'  '.repeat(agent.depth)}[${agent.id}] ` : '';
    this.#printer.line(paint(colour, printable(prefix + line.slice(0, LONGEST_LINE).toWellFormed()), this.#stream));
  }
}
