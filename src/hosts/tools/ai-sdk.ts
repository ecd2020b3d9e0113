import { jsonSchema, type Tool } from 'ai';
import type { ToolDefinition } from './definitions.ts';
import type { Toolset } from './toolset.ts';

/** Described to the model, with nothing to execute them. */
export function declaredTools(definitions: readonly ToolDefinition[]): Record<string, Tool> {
  return Object.fromEntries(
    definitions.map(({ name, description, inputSchema, strict }) => [
      name,
      { description, strict, inputSchema: jsonSchema(inputSchema) },
    ]),
  );
}

/**
 * The tools in the Vercel AI SDK's form. An abort gives a result that says so, not an exception.
 *
 * @example
 * await generateText({ model, prompt, tools: aiSdkTools(tools), stopWhen: stepCountIs(10) });
 */
export function aiSdkTools(tools: Toolset): Record<string, Tool> {
  const entries = Object.entries(declaredTools(tools.definitions)).map(([name, declared]) => {
    const execute: Tool['execute'] = async (input, { abortSignal }) => {
      const { text, isError } = await tools.call(name, input, { signal: abortSignal });
      // The SDK gives the model what is thrown as the call's result, marked as an error.
      if (isError) throw new Error(text);
      return text;
    };
    return [name, { ...declared, execute }];
  });
  return Object.fromEntries(entries);
}
