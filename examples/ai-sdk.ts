import { generateText, type LanguageModel, stepCountIs } from 'ai';
import { aiSdkTools, createTools, type ToolOptions } from 'turnscope/tools';

/** Gives a model a shell. Aborting `stop` ends the running command, whose result keeps its output. */
export async function work(model: LanguageModel, prompt: string, stop: AbortSignal, options?: ToolOptions) {
  const tools = createTools(options);
  try {
    const { text, steps } = await generateText({
      model,
      prompt,
      tools: aiSdkTools(tools),
      abortSignal: stop,
      // The SDK throws if it starts a request after an abort, so end the loop first.
      stopWhen: [stepCountIs(20), () => stop.aborted],
    });
    return { text, results: steps.flatMap((step) => step.toolResults.map((result) => result.output)) };
  } finally {
    await tools.close();
  }
}
