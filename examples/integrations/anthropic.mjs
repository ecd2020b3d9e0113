// Anthropic's bash tool, whose input is `{ command }` or `{ restart: true }`.
import Anthropic from '@anthropic-ai/sdk';
import { cleanOutput } from 'turnscope/tools';

export async function ask({ shell, baseURL, prompt, signal, timeoutMs }) {
  async function bash({ command, restart }) {
    if (restart) return shell.reset().then(() => 'The shell was restarted.');
    const { stdout, status, cause, error } = await shell.run(command, { signal, timeoutMs, mergeStderr: true });
    return `${cleanOutput(stdout)}[${cause ? error : `exit status ${status}`}]`;
  }

  const client = new Anthropic({ baseURL, apiKey: 'none' });
  const messages = [{ role: 'user', content: [{ type: 'text', text: prompt }] }];
  const request = { model: 'scripted', max_tokens: 1000, tools: [{ type: 'bash_20250124', name: 'bash' }], messages };
  for (;;) {
    const { content } = await client.messages.stream(request, { signal }).finalMessage();
    const results = [];
    for (const { id, input } of content.filter(({ type }) => type === 'tool_use'))
      results.push({ type: 'tool_result', tool_use_id: id, content: await bash(input) });
    if (results.length === 0) return;
    messages.push({ role: 'assistant', content }, { role: 'user', content: results });
  }
}
