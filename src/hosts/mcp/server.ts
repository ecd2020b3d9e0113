import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  inputResponse,
  Server,
  type Tool,
} from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Shell } from '../../index.ts';
import { faceSignals, type Shutdown } from '../lifetime.ts';
import { say } from '../render.ts';
import { clean } from '../tools/text.ts';
import type { ToolOptions } from '../tools/toolset.ts';
import { Workspace } from './workspace.ts';

const PROGRESS_EVERY_MS = 1000;
const PROGRESS_LENGTH = 200;
/** Clients wait about two seconds before they kill a server. */
const POLITE_CLOSE_MS = 1200;

function serverFor(workspace: Workspace, version: string): Server {
  const server = new Server({ name: 'turnscope', version }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({ tools: workspace.definitions as Tool[] }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const answer = inputResponse(mcpReq.inputResponses, 'roots');
    if (answer.kind === 'roots') workspace.useRoots(answer.roots);
    const { tools } = workspace;
    if (!tools) {
      const client =
        (mcpReq.envelope as Record<string, { roots?: object }> | undefined)?.[CLIENT_CAPABILITIES_META_KEY] ??
        server.getClientCapabilities();
      if (client?.roots && answer.kind === 'missing')
        return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
      return { content: [{ type: 'text', text: workspace.refusal }], isError: true };
    }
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
  let shutdown: Shutdown | undefined;
  let end!: () => void;
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  const workspace = new Workspace(options, (shell) => {
    onShell?.(shell);
    shutdown = faceSignals(shell, () => true);
    shutdown.signal.addEventListener('abort', end);
  });
  const transport = new StdioServerTransport();
  const served = serveStdio(() => serverFor(workspace, version), { transport, onerror: (error) => say(error.message) });
  process.stdin.once('end', end).once('close', end);
  process.stdout.once('error', end);
  await ended;
  const impatience = setTimeout(() => void workspace.tools?.shell.abort(), POLITE_CLOSE_MS);
  await Promise.all([workspace.tools?.close(), served.close()]);
  clearTimeout(impatience);
  process.stdin.destroy();
  return shutdown?.status ?? 0;
}
