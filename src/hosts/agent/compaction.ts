import type { ModelMessage } from 'ai';
import { sizeOf } from './transcript.ts';

const CHARACTERS_PER_TOKEN = 4;
const FULL_SHARE = 0.8;
/** No part of a compacted conversation is cut shorter than this many characters. */
const LEAST_SHARE = 2000;

const SUMMARY_TASK = `Below is the earlier part of a coding agent's conversation, which is about to be dropped. Write the notes \
that the agent needs to go on: every instruction from the user, what was found, which files were changed, what failed, \
and what remains. Answer with the notes alone.`;

/** Estimates whether a conversation nearly fills the model's context. Sizes are in characters. */
export class Gauge {
  #windowTokens: number;
  #counted = { tokens: 0, size: 0 };

  constructor(windowTokens: number) {
    this.#windowTokens = windowTokens;
  }

  /** The provider's own count, of a conversation that then had this size. */
  count(tokens: number, size: number): void {
    this.#counted = { tokens, size };
  }

  /** The provider refused this size, so its window is smaller than was thought. */
  overflow(size: number): void {
    this.#windowTokens = Math.min(this.#windowTokens, this.#tokensIn(size));
  }

  isFull(size: number): boolean {
    return size > 4 * LEAST_SHARE && this.#tokensIn(size) >= FULL_SHARE * this.#windowTokens;
  }

  #tokensIn(size: number): number {
    const { tokens, size: counted } = this.#counted;
    return Math.max(tokens + (size - counted) / CHARACTERS_PER_TOKEN, size / CHARACTERS_PER_TOKEN);
  }
}

function clip(text: string, most: number): string {
  if (text.length <= most) return text;
  const half = Math.floor(most / 2);
  const gap = `\n[${text.length - 2 * half} characters were left out to make room]\n`;
  return (text.slice(0, half) + gap + text.slice(text.length - half)).toWellFormed();
}

/** Tool results and users' words are clipped. A model's own message stays whole, since providers sign parts of it. */
function clipped(message: ModelMessage, most: number): ModelMessage {
  if (message.role === 'user' && typeof message.content === 'string')
    return { ...message, content: clip(message.content, most) };
  if (message.role !== 'tool') return message;
  const content = message.content.map((part) =>
    part.type === 'tool-result' && (part.output.type === 'text' || part.output.type === 'error-text')
      ? { ...part, output: { ...part.output, value: clip(part.output.value, most) } }
      : part,
  );
  return { ...message, content };
}

function plainText({ role, content }: ModelMessage): string {
  if (typeof content === 'string') return `${role}: ${content}`;
  const parts = content.flatMap((part) => {
    if (part.type === 'tool-call') return `${part.toolName} ${JSON.stringify(part.input)}`;
    if (part.type === 'tool-result') return 'value' in part.output ? String(part.output.value) : [];
    return part.type === 'text' ? part.text : [];
  });
  return `${role}: ${parts.join('\n')}`;
}

/** The messages as text of about `most` characters. What the user said, and earlier notes, get half of the room. */
function digest(messages: readonly ModelMessage[], most: number): string {
  const spoken = messages.filter(({ role }) => role === 'user').length;
  const room = ({ role }: ModelMessage): number => most / 2 / (role === 'user' ? spoken : messages.length - spoken);
  return clip(messages.map((each) => clip(plainText(each), Math.max(room(each), 120))).join('\n\n'), most);
}

/** Where the latest steps that fit start. A result is never parted from its call, and a last word of the user's always stays. */
function startOfTail(messages: readonly ModelMessage[], most: number): number {
  let [start, size] = [messages.length, 0];
  for (let index = messages.length - 1; index > 0; index--) {
    const message = messages[index] as ModelMessage;
    size += sizeOf(message);
    if (size > most && !(message.role === 'user' && start === messages.length)) break;
    if (message.role !== 'tool') start = index;
  }
  return start;
}

/**
 * A conversation of about half the size at most: the first message, notes on the middle, and the latest steps.
 * `summarise` asks the model for the notes. If it gives none, they are an abridged copy.
 */
export async function compacted(
  messages: readonly ModelMessage[],
  alive: readonly string[],
  summarise: (prompt: string) => Promise<string>,
): Promise<ModelMessage[]> {
  const size = messages.reduce((sum, each) => sum + sizeOf(each), 0);
  const share = Math.max(size / 6, LEAST_SHARE);
  const short = messages.map((each) => clipped(each, each.role === 'user' ? 2 * share : share / 2));
  const start = startOfTail(short, share);
  const middle = messages.slice(1, start);
  if (middle.length === 0) return short;
  const summary = await summarise(`${SUMMARY_TASK}\n\n${digest(messages.slice(0, start), 3 * share)}`);
  const notes = [
    '[Earlier steps were compacted into these notes.]',
    summary.trim() ? clip(summary, share) : digest(middle, share / 2),
    ...(alive.length > 0 ? ['[These are still running:]', ...alive] : []),
  ];
  return [short[0] as ModelMessage, { role: 'user', content: notes.join('\n') }, ...short.slice(start)];
}
