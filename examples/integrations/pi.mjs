// pi: its own bash tool, with turnscope running the commands.
import { Agent } from '@earendil-works/pi-agent-core';
import { streamSimple } from '@earendil-works/pi-ai/compat';
import { createBashTool } from '@earendil-works/pi-coding-agent';

export async function ask({ shell, baseURL, prompt, signal }) {
  async function exec(command, _cwd, { onData, signal, timeout }) {
    const turn = await shell.run(command, {
      signal,
      timeoutMs: timeout && timeout * 1000,
      mergeStderr: true,
      onOutput: (text) => onData(Buffer.from(text)),
    });
    // pi knows a stop by these two messages, and keeps the output so far.
    if (turn.cause) throw new Error(turn.cause === 'deadline' ? `timeout:${timeout}` : 'aborted');
    if (turn.error) onData(Buffer.from(turn.error));
    return { exitCode: turn.status };
  }

  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const model = {
    id: 'scripted',
    api: 'openai-completions',
    provider: 'local',
    baseUrl: `${baseURL}/v1`,
    input: ['text'],
    cost,
    contextWindow: 1e5,
    maxTokens: 1000,
  };
  const tools = [createBashTool(shell.cwd, { operations: { exec } })];
  const agent = new Agent({ initialState: { model, tools }, streamFn: streamSimple, getApiKey: () => 'none' });
  signal.addEventListener('abort', () => agent.abort());
  await agent.prompt(prompt);
}
