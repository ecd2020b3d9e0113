// The OpenAI Agents SDK's shell tool. Its `run` is given no signal, so the prompt's own is passed in.
import { Agent, Runner, shellTool } from '@openai/agents';

export async function ask({ shell, model, prompt, signal }) {
  let running;
  async function run({ commands, timeoutMs = 600_000 }) {
    const output = [];
    for (const command of commands) {
      running = shell.run(command, { signal, timeoutMs });
      const { stdout, stderr, status, cause } = await running;
      output.push({
        stdout,
        stderr,
        outcome: cause === 'deadline' ? { type: 'timeout' } : { type: 'exit', exitCode: status },
      });
      if (cause) break;
    }
    return { output };
  }

  const agent = new Agent({ name: 'coder', model, tools: [shellTool({ shell: { run } })] });
  await new Runner({ tracingDisabled: true }).run(agent, prompt, { signal }).finally(() => running);
}
