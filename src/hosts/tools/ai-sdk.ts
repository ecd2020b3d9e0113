import type { RemoteTools } from '../remote/connect.ts';
import type { ToolDefinition } from './results.ts';

/** A Standard Schema with its JSON Schema, which the AI SDK takes from version 6 on. So `ai` itself is not needed here. */
interface StandardSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    validate(value: unknown): { readonly value: unknown };
    readonly jsonSchema: Readonly<Record<'input' | 'output', () => Record<string, unknown>>>;
  };
}

interface DeclaredTool {
  description: string;
  strict: boolean;
  inputSchema: StandardSchema;
}

export interface AiSdkTool extends DeclaredTool {
  execute(input: unknown, options: { abortSignal?: AbortSignal | undefined }): Promise<string>;
}

/** The tools check their own arguments, and say what is wrong in a model's terms. */
function declared({ description, inputSchema, strict }: ToolDefinition): DeclaredTool {
  const copy = (): Record<string, unknown> => structuredClone(inputSchema);
  const jsonSchema = { input: copy, output: copy };
  const validate = (value: unknown): { value: unknown } => ({ value });
  return {
    description,
    strict,
    inputSchema: { '~standard': { version: 1, vendor: 'turnscope', validate, jsonSchema } },
  };
}

/** Described to the model, with nothing to execute them. */
export const declaredTools = (definitions: readonly ToolDefinition[]): Record<string, DeclaredTool> =>
  Object.fromEntries(definitions.map((each) => [each.name, declared(each)]));

/**
 * The tools in the Vercel AI SDK's form. An abort gives a result that says so, not an exception.
 *
 * @example
 * await generateText({ model, prompt, tools: aiSdkTools(tools), stopWhen: stepCountIs(10) });
 */
export function aiSdkTools(tools: Pick<RemoteTools, 'definitions' | 'call'>): Record<string, AiSdkTool> {
  const entries = tools.definitions.map((definition) => {
    const execute: AiSdkTool['execute'] = async (input, { abortSignal }) => {
      const { text, isError } = await tools.call(definition.name, input, { signal: abortSignal });
      // The SDK gives the model what is thrown as the call's result, marked as an error.
      if (isError) throw new Error(text);
      return text;
    };
    return [definition.name, { ...declared(definition), execute }];
  });
  return Object.fromEntries(entries);
}
