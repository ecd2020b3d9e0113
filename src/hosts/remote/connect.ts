import type { ToolDefinition, ToolResult } from '../tools/results.ts';

export interface ConnectOptions {
  /** A program and its arguments, which must end up running `turnscope mcp`. */
  readonly command: readonly string[];
  /** For that program. By default the host's. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** After this long with no word, each side gives the other up. 15 s by default. */
  readonly silenceMs?: number;
}

/** The tools of a `turnscope mcp` on any machine. */
export interface RemoteTools extends AsyncDisposable {
  readonly definitions: readonly ToolDefinition[];
  /** Never rejects. A cancel returns once the far processes are dead, and a lost connection is a result with `isError`. */
  call(name: string, input: unknown, options?: { readonly signal?: AbortSignal | undefined }): Promise<ToolResult>;
  close(): Promise<void>;
}

/**
 * Connects to the tools behind a command, such as `ssh` or `docker exec -i`.
 *
 * @example
 * await using tools = await connectTools({ command: ['ssh', 'box', 'turnscope', 'mcp'] });
 */
export async function connectTools(options: ConnectOptions): Promise<RemoteTools> {
  const { command, env = process.env, silenceMs = 15_000, ...others } = options;
  for (const name of Object.keys(others)) throw new TypeError(`connectTools has no option '${name}'`);
  if (!Array.isArray(command) || command.length === 0 || command.some((word) => typeof word !== 'string'))
    throw new TypeError('command must be a list of strings: a program, and its arguments');
  if (!(silenceMs >= 100 && silenceMs <= 86_400_000))
    throw new RangeError(`silenceMs must be from 100 ms to a day, but it is ${silenceMs}`);
  const { Connection } = await import('./connection.ts');
  return new Connection(command, env, silenceMs).open();
}
