import * as z from 'zod';

export const DEFAULT_TIMEOUT_SECS = 60;

/** A tool as any provider or protocol can describe it. */
export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  /** JSON Schema. */
  readonly inputSchema: { readonly type: 'object'; readonly [keyword: string]: unknown };
}

export interface ToolResult {
  readonly text: string;
  /** The call itself was wrong. A command that fails is an ordinary result. */
  readonly isError: boolean;
}

export function definitionOf(name: string, description: string, schema: z.ZodType): ToolDefinition {
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(schema, { io: 'input' });
  return { name, description, inputSchema: inputSchema as ToolDefinition['inputSchema'] };
}

/** Some models send null for what they mean to leave out. */
export function parseArguments<Parsed>(schema: z.ZodType<Parsed>, input: unknown): Parsed {
  const isObject = typeof input === 'object' && input !== null && !Array.isArray(input);
  const { data, error } = schema.safeParse(
    isObject ? Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)) : input,
  );
  if (error)
    throw new Error(
      `invalid arguments: ${error.issues
        .map(({ path, message }) => [...path, message].join(': '))
        .join('; ')
        .slice(0, 1000)}`,
    );
  return data;
}

const seconds = z.number().positive().optional();

export const shellSchema = z.strictObject({
  command: z.string().describe('The source to run. It may have many lines'),
  timeout_secs: seconds.describe('Stop it after this long'),
  background: z.boolean().optional().describe('Return at once, and keep it running as a worker'),
});

export const workerSchema = z.strictObject({
  action: z.enum(['list', 'read', 'wait', 'write', 'cancel']),
  id: z.string().optional().describe('A worker, such as w3. For read, also stored output, such as o1'),
  cursor: z
    .int()
    .nonnegative()
    .optional()
    .describe('For read and wait: where to start. By default, where the last one ended'),
  pattern: z.string().optional().describe('For wait: a regex that ends the wait when the output matches it'),
  timeout_secs: seconds.describe('For wait: give up after this long. The worker goes on'),
  text: z.string().optional().describe('For write: what to send to stdin. Include the newline'),
  close_stdin: z.boolean().optional().describe('For write: then signal the end of input'),
});

const BASH = `Runs a bash script, and returns its output (stdout and stderr together) and exit status. The directory, variables and functions carry over to the next call.`;

const RAL = `Runs a script in ral, a typed shell language, and returns its output and its value. It is not bash. Top-level lets and the directory carry over to the next call.
- Commands and pipes: git log | head -3. Words are never globbed or joined: write "$dir/file" and ...!{glob '*.c'}. Redirects: < > >> 2> 2>&1. ^seq is the program where the library has that name.
- A failing command ends the script. a ? b runs b if a fails. try { … } { |e| echo $e[message] }. There is no && or ||.
- let x = command captures its output, as does !{command} in place. $[1 + $n] is arithmetic. Lists [1, 2], maps [k: v], indexes $m[k], the environment $env[HOME].
- Functions: let f = { |x| … }. if $[$n > 0] { … } else { … }. for $list { |x| … }. Pass a function as $f.
- Between bytes and values: ls | from-lines | filter { |f| match '\\.c$' $f } | to-lines | wc -l. Also from-json, to-json and to-string.
- Workers outlive the call: let h = spawn { … }, then await $h, poll $h or cancel $h. par $f $list 4.
- within [dir: d, env: [A: 1]] { … }.`;

export function shellDefinitions(
  language: string,
  names: readonly string[],
  maxTimeoutSecs: number,
  lifetimeSecs: number,
  confinement: string,
): ToolDefinition[] {
  const limits = `A call is stopped after ${Math.min(DEFAULT_TIMEOUT_SECS, maxTimeoutSecs)} s, or after timeout_secs (at most ${maxTimeoutSecs}). Use background: true for servers, watchers and long jobs. There is no terminal and stdin is empty, so pagers, editors and prompts fail. Long output keeps its start and end, and the rest can be read later.`;
  const lifetime = Number.isFinite(lifetimeSecs) ? ` A worker is stopped after ${lifetimeSecs} s.` : '';
  return [
    definitionOf(
      'shell',
      `${language === 'ral' ? `${RAL}\nThe library: ${names.join(' ')}.` : BASH}\n${limits} ${confinement}`.trim(),
      shellSchema,
    ),
    definitionOf(
      'worker',
      `Manages background workers and stored output. list shows them; read gives new output; wait waits for an exit or a pattern; write sends to stdin; cancel stops a worker and all that it started.${lifetime}`,
      workerSchema,
    ),
  ];
}
