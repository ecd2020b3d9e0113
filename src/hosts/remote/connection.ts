import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Client } from '@modelcontextprotocol/client';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
import { deferred } from '../../index.ts';
import { clean } from '../tools/clean.ts';
import type { ToolData, ToolDefinition, ToolResult } from '../tools/results.ts';
import type { ConnectOptions, RemoteTools } from './connect.ts';
import { CALL_KEY, HEARTBEAT, LONGEST_MESSAGE, STOP } from './protocol.ts';

/** The heartbeat notices a dead server, so a call needs no limit. This is the longest that a timer takes. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };
/** A login may wait for a password, and a container for its image. */
const OPENING = { timeout: 120_000 };
const STDERR_KEPT = 1000;
const NOTHING = { status: null, cause: null, cwd: '', output: '', outputFile: null, worker: null, waiting: null };

const resultWith = (text: string, isError: boolean, data?: Partial<ToolData>): ToolResult => ({
  text,
  isError,
  data: { ...NOTHING, notes: text, ...data },
});

/** An MCP client on the stdio of one command. */
export class Connection implements RemoteTools {
  definitions: readonly ToolDefinition[] = [];
  readonly #client = new Client({ name: 'turnscope', version: '1' });
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #silenceMs: number;
  readonly #ended = deferred<void>();
  #stderr = '';
  /** Why it is over, once it is. */
  #lost: string | undefined;
  #nextBeat: NodeJS.Timeout | undefined;
  #serial = 0;

  constructor([program = '', ...args]: readonly string[], env: ConnectOptions['env'], silenceMs: number) {
    this.#silenceMs = silenceMs;
    this.#child = spawn(program, args, { env });
    this.#child.stdin.on('error', () => {});
    this.#child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    const end = (why: string): void => {
      this.#lose(why);
      this.#ended.resolve();
    };
    this.#child.on('error', (error) => end(error.message));
    this.#child.on('exit', (status, signal) => end(`${program} ended with ${signal ?? `status ${status}`}`));
  }

  async open(): Promise<this> {
    const { stdout, stdin } = this.#child;
    try {
      // This transport is only newline-delimited JSON on two streams, and so serves either side.
      await this.#client.connect(new StdioServerTransport(stdout, stdin, { maxBufferSize: LONGEST_MESSAGE }), OPENING);
      const { tools } = await this.#client.listTools();
      this.definitions = tools.map(
        ({ name, description = '', inputSchema }) =>
          ({ name, description, inputSchema, strict: false }) as ToolDefinition,
      );
      await this.#beat();
      return this;
    } catch (error) {
      throw new Error(`cannot connect: ${await this.#explain(error)}`, { cause: error });
    }
  }

  async call(name: string, input: unknown, { signal }: Parameters<RemoteTools['call']>[2] = {}): Promise<ToolResult> {
    if (!this.definitions.some((each) => each.name === name))
      return resultWith(`there is no tool '${name.slice(0, 60)}'`, true);
    if (Object(input) !== input || Array.isArray(input))
      return resultWith('invalid arguments: they are not a JSON object', true);
    if (signal?.aborted) return resultWith('[not started: cancelled]', false, { status: 130, cause: 'explicit' });
    const call = ++this.#serial;
    const stop = (): void => void this.#client.notification({ method: STOP, params: { call } }).catch(() => {});
    signal?.addEventListener('abort', stop);
    try {
      const params = { name, arguments: input as Record<string, unknown>, _meta: { [CALL_KEY]: call } };
      const {
        content,
        isError = false,
        structuredContent,
      } = await this.#client.request({ method: 'tools/call', params }, NO_TIMEOUT);
      const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('');
      return resultWith(text, isError, structuredContent as ToolData | undefined);
    } catch (error) {
      const why = await this.#explain(error);
      return resultWith(
        `the connection was lost: ${why}. The call may have run in part. The far side stops everything within ${this.#silenceMs / 1000 + 2} s`,
        true,
      );
    } finally {
      signal?.removeEventListener('abort', stop);
    }
  }

  /** The server stops everything at the end of its stdin, and then exits. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    const impatience = setTimeout(() => this.#child.kill('SIGKILL'), this.#silenceMs);
    await this.#ended.promise;
    clearTimeout(impatience);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #beat(): Promise<void> {
    const silenceMs = this.#silenceMs;
    await this.#client.request({ method: HEARTBEAT, params: { silenceMs } }, z.object({}), {
      timeout: (2 * silenceMs) / 3,
    });
    const silent = (): void => {
      if (this.#child.stdin.writableEnded) return;
      this.#lose('the far side did not answer');
      this.#child.kill('SIGKILL');
    };
    this.#nextBeat = setTimeout(() => this.#beat().catch(silent), silenceMs / 3).unref();
  }

  #lose(why: string): void {
    this.#lost ??= why;
    clearTimeout(this.#nextBeat);
    void this.#client.close();
  }

  /** Ends what is left of the connection, so that the command's last words are in. */
  async #explain(error: unknown): Promise<string> {
    await this.close();
    const said = clean(this.#stderr).trim();
    const why = this.#child.exitCode === 0 ? (error as Error).message : this.#lost;
    return said ? `${why} (${said})` : String(why);
  }
}
