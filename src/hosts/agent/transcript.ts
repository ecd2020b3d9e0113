import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  ftruncateSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { type ModelMessage, modelMessageSchema } from 'ai';
import { openLocked } from '../../index.ts';
import { userFolder } from '../folders.ts';
import { say } from '../render.ts';
import { HostError } from '../script.ts';
import type { Reply } from '../tools/results.ts';

const CUT_OFF = 'The host stopped before this call returned. It may have run in whole, in part or not at all.';

/** Conversations are kept apart by the directory that they started in. */
function folderFor(cwd: string): string {
  const state = userFolder('XDG_STATE_HOME');
  if (!state) throw new HostError(1, 'there is no home folder to keep the transcript in; set HOME or XDG_STATE_HOME');
  return join(state, 'transcripts', createHash('sha256').update(cwd).digest('hex').slice(0, 16));
}

export const sizeOf = (message: ModelMessage): number => JSON.stringify(message).length;

/** Anthropic refuses a text block that is only whitespace, and a message with no block. */
function withoutBlanks(message: ModelMessage): ModelMessage[] {
  if (typeof message.content === 'string') return message.content.trim() ? [message] : [];
  const content = [...message.content].filter((part) => part.type !== 'text' || part.text.trim());
  return content.length > 0 ? [{ ...message, content } as ModelMessage] : [];
}

function lock(path: string): number {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return openLocked(path, 'another agent is using this conversation');
}

/**
 * What one agent's model is sent. With a path, each message goes to that file as it is added.
 * A compaction adds the line `{"compacted":[messages]}`, so the file keeps the whole conversation.
 */
export class Transcript {
  messages: ModelMessage[] = [];
  /** Of `messages`, in characters. */
  size = 0;
  #path: string | undefined;
  #fd: number | undefined;

  constructor(path?: string) {
    this.#path = path;
  }

  static start(cwd: string): Transcript {
    return new Transcript(
      join(folderFor(cwd), `${new Date().toISOString().replaceAll(':', '-')}-${process.pid}.jsonl`),
    );
  }

  /** The latest in this directory. A call that never got its result gets one that says so. */
  static resume(cwd: string): Transcript {
    const folder = folderFor(cwd);
    const paths = (existsSync(folder) ? readdirSync(folder) : []).map((name) => join(folder, name));
    const [path] = paths.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    if (!path) throw new HostError(1, `there is no conversation to resume in ${cwd}`);
    const transcript = new Transcript(path);
    try {
      transcript.#fd = lock(path);
    } catch (error) {
      throw new HostError(1, `cannot resume ${path}: ${(error as Error).message}`);
    }
    const bytes = readFileSync(path);
    // A message counts once its newline is written. Anything after the last one was cut off by a crash.
    const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    for (const [index, line] of new TextDecoder().decode(whole).split('\n').entries()) {
      try {
        if (!line.trim()) continue;
        const saved = JSON.parse(line);
        if (saved.compacted) transcript.#reset(modelMessageSchema.array().parse(saved.compacted));
        else transcript.#keep(modelMessageSchema.parse(saved));
      } catch {
        throw new HostError(1, `${path}: line ${index + 1} is not a message`);
      }
    }
    ftruncateSync(transcript.#fd, whole.length);

    const unanswered = new Map<string, string>();
    for (const part of transcript.messages.flatMap(({ content }) =>
      typeof content === 'string' ? [] : [...content],
    )) {
      if (part.type === 'tool-call') unanswered.set(part.toolCallId, part.toolName);
      else if (part.type === 'tool-result') unanswered.delete(part.toolCallId);
    }
    for (const [id, name] of unanswered) transcript.addResult({ id, name }, { text: CUT_OFF, isError: true });
    return transcript;
  }

  add(message: ModelMessage): void {
    for (const kept of this.#keep(message)) this.#save(kept);
  }

  replace(compacted: ModelMessage[]): void {
    this.#reset(compacted);
    this.#save({ compacted });
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    [this.#fd, this.#path] = [undefined, undefined];
  }

  addResult({ id, name }: { id: string; name: string }, { text, isError }: Reply): void {
    const output = { type: isError ? 'error-text' : 'text', value: text } as const;
    this.add({ role: 'tool', content: [{ type: 'tool-result', toolCallId: id, toolName: name, output }] });
  }

  #keep(message: ModelMessage): ModelMessage[] {
    const kept = withoutBlanks(message);
    this.messages.push(...kept);
    for (const each of kept) this.size += sizeOf(each);
    return kept;
  }

  #reset(messages: ModelMessage[]): void {
    [this.messages, this.size] = [[], 0];
    for (const message of messages) this.#keep(message);
  }

  #save(line: object): void {
    if (!this.#path) return;
    try {
      this.#fd ??= lock(this.#path);
      writeFileSync(this.#fd, `${JSON.stringify(line)}\n`);
    } catch (error) {
      this.close();
      say(`the transcript is no longer being saved: ${(error as Error).message}`);
    }
  }
}
