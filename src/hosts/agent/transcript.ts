import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ModelMessage, modelMessageSchema } from 'ai';
import { userFolder } from '../folders.ts';
import { say } from '../render.ts';
import { HostError } from '../script.ts';
import type { Reply } from '../tools/definitions.ts';

const CUT_OFF = 'The host stopped before this call returned. It may have run in whole, in part or not at all.';

/** Conversations are kept apart by the directory that they started in. */
function folderFor(cwd: string): string {
  const state = userFolder('XDG_STATE_HOME');
  if (!state) throw new HostError(1, 'there is no home folder to keep the transcript in; set HOME or XDG_STATE_HOME');
  return join(state, 'transcripts', createHash('sha256').update(cwd).digest('hex').slice(0, 16));
}

/** The messages of one agent. With a path, each goes to that file as it is added. */
export class Transcript {
  readonly messages: ModelMessage[] = [];
  #path: string | undefined;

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
    const bytes = readFileSync(path);
    // A message counts once its newline is written. Anything after the last one was cut off by a crash.
    const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    for (const [index, line] of new TextDecoder().decode(whole).split('\n').entries()) {
      try {
        if (line.trim()) transcript.messages.push(modelMessageSchema.parse(JSON.parse(line)));
      } catch {
        throw new HostError(1, `${path}: line ${index + 1} is not a message`);
      }
    }
    truncateSync(path, whole.length);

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
    this.messages.push(message);
    if (!this.#path) return;
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      appendFileSync(this.#path, `${JSON.stringify(message)}\n`, { mode: 0o600 });
    } catch (error) {
      this.#path = undefined;
      say(`the transcript is no longer being saved: ${(error as Error).message}`);
    }
  }

  addResult({ id, name }: { id: string; name: string }, { text, isError }: Reply): void {
    const output = { type: isError ? 'error-text' : 'text', value: text } as const;
    this.add({ role: 'tool', content: [{ type: 'tool-result', toolCallId: id, toolName: name, output }] });
  }
}
