import * as z from 'zod';
import type { ToolData, ToolDefinition } from './results.ts';

const dataSchema: z.ZodType<ToolData> = z.object({
  status: z.number().nullable().describe('The exit status: 124 after a timeout, and null while it runs'),
  cause: z.string().nullable().describe('Why it was stopped, if it was'),
  cwd: z.string().describe("The shell's directory"),
  output: z.string(),
  outputFile: z.string().nullable().describe('Has all of a long output'),
  worker: z.string().nullable().describe("The worker's id"),
  waiting: z.literal('input').nullable(),
  notes: z.string().describe('All else that there is to say, such as what to do next'),
});

function jsonSchemaOf(schema: z.ZodType): ToolDefinition['inputSchema'] {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest as ToolDefinition['inputSchema'];
}

export const outputSchema = (): ToolDefinition['inputSchema'] => jsonSchemaOf(dataSchema);

export function definitionOf(name: string, description: string, schema: z.ZodType): ToolDefinition {
  return { name, description, inputSchema: jsonSchemaOf(schema), strict: false };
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

const seconds = z.number().nonnegative().optional();
const flag = z.boolean().optional();

export const shellSchema = z.strictObject({
  command: z.string().optional(),
  timeout_secs: seconds.describe('Stop it after this long'),
  background: flag.describe('Start it as a worker, for servers'),
  terminal: flag.describe('For REPLs, prompts, debuggers and editors. Returns when it asks for input'),
  restart: flag.describe('Start from a clean shell. Workers are spared'),
});

export const workerSchema = z.strictObject({
  action: z.enum(['list', 'read', 'wait', 'write', 'signal', 'cancel']),
  id: z.string().optional().describe('Such as w3'),
  cursor: z
    .number()
    .nonnegative()
    .transform(Math.floor)
    .optional()
    .describe('Where to read from. By default, only new output'),
  pattern: z.string().optional().describe('Wait for new output to match this regex'),
  port: z.union([z.number(), z.boolean()]).optional().describe('Wait until it listens on this port; true for any'),
  timeout_secs: seconds.describe('Give up waiting after this long'),
  text: z.string().optional().describe('What to write. Include the newline'),
  keys: z.array(z.string()).optional().describe('Pressed after text: enter, up, escape, ctrl+c, q'),
  close_stdin: flag,
  signal: z.string().optional().describe('SIGINT by default'),
});

export type ShellRequest = z.infer<typeof shellSchema>;
export type WorkerRequest = z.infer<typeof workerSchema>;

const BASH = `Runs a bash script, and returns its output (stdout and stderr together) and exit status. The directory, variables, functions and jobs carry over to the next call.`;

const RAL = `Runs a script in ral, a typed shell language, and returns its output and its value. It is not bash. Top-level lets and the directory carry over to the next call.
- Commands and pipes: git log | head -3. Words are never globbed or joined: write "$dir/file" and ...!{glob '*.c'}. Redirects: < > >> 2> 2>&1. ^seq is the program where the library has that name.
- A failing command ends the script. a ? b runs b if a fails. try { … } { |e| echo $e[message] }. There is no && or ||.
- let x = command captures its output, as does !{command} in place. $[1 + $n] is arithmetic. Lists [1, 2], maps [k: v], indexes $m[k], the environment $env[HOME].
- Functions: let f = { |x| … }. if $[$n > 0] { … } else { … }. for $list { |x| … }. Pass a function as $f.
- Between bytes and values: ls | from-lines | filter { |f| match '\\.c$' $f } | to-lines | wc -l. Also from-json, to-json and to-string.
- Workers outlive the call: let h = spawn { … }, then await $h, poll $h or cancel $h. par $f $list 4.
- within [dir: d, env: [A: 1]] { … }.`;

/** `library` has ral's names, and is undefined for bash. */
export function shellDefinitions(
  library: readonly string[] | undefined,
  times: { readonly yieldAfterMs: number; readonly timeoutMs: number; readonly workerLifetimeMs: number },
  confinement: string,
): ToolDefinition[] {
  const after = (ms: number, what: string): string => (Number.isFinite(ms) ? ` After ${ms / 1000} s ${what}.` : '');
  const limits = `stdin is empty.${after(times.yieldAfterMs, 'a command goes on as a worker')}${after(times.timeoutMs, 'it is stopped, unless you give timeout_secs')} Long output is saved to a file.`;
  const language = library ? `${RAL}\nThe library: ${library.join(' ')}.` : BASH;
  return [
    definitionOf('shell', `${language}\n${limits} ${confinement}`.trim(), shellSchema),
    definitionOf(
      'worker',
      `Manages commands that are still running. list shows them. read gives new output. wait waits for an exit, a prompt, a pattern or a port. write sends input, and returns the reply up to the next prompt. signal interrupts, like Ctrl-C. cancel stops a worker and all that it started.${after(times.workerLifetimeMs, 'a worker is stopped')}`,
      workerSchema,
    ),
  ];
}
