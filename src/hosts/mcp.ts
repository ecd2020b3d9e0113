import { Server, type Tool } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Shell } from '../index.ts';
import { faceSignals } from './lifetime.ts';
import { say } from './render.ts';
import { openTools } from './tools/for-host.ts';
import { clean } from './tools/text.ts';
import type { ToolOptions, Toolset } from './tools/toolset.ts';

const PROGRESS_EVERY_MS = 1000;
const PROGRESS_LENGTH = 200;
/** Clients wait about two seconds before they kill a server. */
const POLITE_CLOSE_MS = 1200;

function serverFor(tools: Toolset, version: string): Server {
  const server = new Server({ name: 'turnscope', version }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: tools.definitions as Tool[] }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const progressToken = params._meta?.progressToken;
    let recent = '';
    let progress = 0;
    const tick = (): void => {
      const message = clean(recent).trimEnd().split('\n').at(-1) || 'running';
      // It can fail only because the client has gone, which ends the server anyway.
      if (progressToken !== undefined)
        mcpReq
          .notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress, message } })
          .catch(() => {});
    };
    const onOutput = (text: string): void => {
      recent = (recent + text.slice(-PROGRESS_LENGTH)).slice(-PROGRESS_LENGTH);
    };
    const timer = setInterval(tick, PROGRESS_EVERY_MS);
    const { text, isError } = await tools.call(params.name, params.arguments ?? {}, {
      signal: mcpReq.signal,
      onOutput: progressToken === undefined ? undefined : onOutput,
    });
    clearInterval(timer);
    return { content: [{ type: 'text', text }], isError };
  });
  return server;
}

export async function runMcp(options: ToolOptions, version: string, onShell?: (shell: Shell) => void): Promise<number> {
  const tools = openTools(options);
  onShell?.(tools.shell);
  const shutdown = faceSignals(tools.shell, () => true);
  const transport = new StdioServerTransport();
  const served = serveStdio(() => serverFor(tools, version), { transport, onerror: (error) => say(error.message) });
  await new Promise((resolve) => {
    shutdown.signal.addEventListener('abort', resolve);
    process.stdin.once('end', resolve).once('close', resolve);
    process.stdout.once('error', resolve);
  });
  const impatience = setTimeout(() => void tools.shell.abort(), POLITE_CLOSE_MS);
  await Promise.all([tools.close(), served.close()]);
  clearTimeout(impatience);
  process.stdin.destroy();
  return shutdown.status ?? 0;
}
