// deepagents: a sandbox backend. Its file tools are built on these three methods.
import { ChatAnthropic } from '@langchain/anthropic';
import { BaseSandbox, createDeepAgent } from 'deepagents';
import { cleanOutput } from 'turnscope/tools';

export async function ask({ shell, baseURL, prompt, signal, timeoutMs }) {
  let running;
  const run = (command, options) => {
    running = shell.run(command, { signal, timeoutMs, ...options });
    return running;
  };

  class Backend extends BaseSandbox {
    id = 'turnscope';

    async execute(command) {
      const { stdout, status, cause, error, omittedBytes } = await run(command, { mergeStderr: true });
      return {
        output: cleanOutput(stdout) + (cause ? `[${error}]` : ''),
        exitCode: status,
        truncated: omittedBytes > 0,
      };
    }

    uploadFiles(files) {
      const save = ['sh', '-c', 'mkdir -p -- "$(dirname -- "$0")" && cat > "$0"'];
      return Promise.all(
        files.map(async ([path, stdin]) => ({
          path,
          error: (await run([...save, path], { stdin })).status ? 'permission_denied' : null,
        })),
      );
    }

    downloadFiles(paths) {
      const download = async (path) => {
        const { stdout, status, omittedBytes } = await run(['cat', '--', path], { encoding: 'buffer' });
        if (omittedBytes > 0) throw new Error(`${path} is larger than the shell's maxOutputBytes`);
        return status ? { path, content: null, error: 'file_not_found' } : { path, content: stdout, error: null };
      };
      return Promise.all(paths.map(download));
    }
  }

  const model = new ChatAnthropic({ model: 'scripted', apiKey: 'none', anthropicApiUrl: baseURL, streaming: true });
  const agent = createDeepAgent({ model, backend: new Backend() });
  // LangGraph gives up on a tool at once, so the wait for its processes is ours.
  await agent
    .invoke({ messages: [{ role: 'user', content: [{ type: 'text', text: prompt }] }] }, { signal })
    .finally(() => running);
}
