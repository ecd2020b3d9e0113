/** The tools' public types. They are apart from the schemas, so that users need no zod. */

import type { Line } from './text.ts';

/** A tool as any provider or protocol can describe it. */
export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  /** JSON Schema. */
  readonly inputSchema: { readonly type: 'object'; readonly [keyword: string]: unknown };
  /** OpenAI would otherwise make every argument mandatory. */
  readonly strict: false;
}

export interface ToolData {
  /** 124 after a timeout, and null while it runs. */
  status: number | null;
  cause: string | null;
  cwd: string;
  output: string;
  outputFile: string | null;
  worker: string | null;
  waiting: 'input' | null;
  notes: string;
}

/** What a tool has to say. With `verbatim`, even the output's last newline matters. */
export type Answer = Partial<Omit<ToolData, 'notes'>> & {
  readonly notes: readonly Line[];
  readonly verbatim?: boolean;
};

export interface Reply {
  readonly text: string;
  /** The call itself was wrong. A command that fails is an ordinary result. */
  readonly isError: boolean;
}

export interface ToolResult extends Reply {
  /** All that the text says, for a program. */
  readonly data: ToolData;
}
