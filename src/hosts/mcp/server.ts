import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { deferred, type Shell } from '../../index.ts';
import { faceSignals, type Shutdown } from '../lifetime.ts';
import { CALL_KEY, LONGEST_MESSAGE } from '../remote/protocol.ts';
import { say } from '../render.ts';
import { clean } from '../tools/clean.ts';
import { outputSchema } from '../tools/definitions.ts';
import type { ToolOptions } from '../tools/toolset.ts';
import { RemoteCalls } from './calls.ts';
import { boundedLines } from './lines.ts';
import { loginEnvironment } from './login.ts';
import { Workspace } from './workspace.ts';

const PROGRESS_EVERY_MS = 1000;
const PROGRESS_LENGTH = 200;
/** Clients wait about two seconds before they kill a server. */
const POLITE_CLOSE_MS = 1200;

const INSTRUCTIONS =
  'One shell serves all calls, in order, and keeps its directory and variables for as long as this server runs. A slow command is not lost: it goes on as a worker, and the result gives its id. Use terminal: true for anything interactive.';
const TITLES: Readonly<Record<string, string>> = { shell: 'Run a command', worker: 'Manage running commands' };

function listed({ definitions }: Workspace, { profile, capabilities }: ToolOptions): Tool[] {
  const readOnlyHint = profile === 'read-only';
  const annotations = {
    readOnlyHint,
    destructiveHint: !readOnlyHint,
    idempotentHint: false,
    openWorldHint: !readOnlyHint && capabilities?.net !== false,
  };
  return definitions.map(
    ({ name, description, inputSchema }) =>
      ({ name, title: TITLES[name], description, inputSchema, outputSchema: outputSchema(), annotations }) as Tool,
  );
}

function serverFor(workspace: Workspace, remote: RemoteCalls, options: ToolOptions, version: string): Server {
  const server = new Server(
    { name: 'turnscope', version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  remote.serve(server);
  server.setRequestHandler('tools/list', () => ({ tools: listed(workspace, options) }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    if (!Object.hasOwn(TITLES, params.name))
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `there is no tool '${params.name.slice(0, 60)}'`);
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
    const { text, isError, data } = await remote.stoppable(params._meta?.[CALL_KEY], mcpReq.signal, (signal) =>
      tools.call(params.name, params.arguments ?? {}, {
        signal,
        onOutput: progressToken === undefined ? undefined : onOutput,
      }),
    );
    clearInterval(timer);
    return { content: [{ type: 'text', text }], structuredContent: data, isError };
  });
  return server;
}

export async function runMcp(options: ToolOptions, version: string, onShell?: (shell: Shell) => void): Promise<number> {
  let shutdown: Shutdown | undefined;
  const { promise: ended, resolve: end } = deferred<void>();
  const workspace = new Workspace({ ...options, env: await loginEnvironment() }, (shell) => {
    onShell?.(shell);
    shutdown = faceSignals(shell, () => true);
    shutdown.signal.addEventListener('abort', () => end());
  });
  const input = boundedLines(LONGEST_MESSAGE, (id) => {
    const message = `a message may have at most ${LONGEST_MESSAGE / 2 ** 20} MiB, so this one was ignored`;
    if (id === undefined) say(message);
    else void transport.send({ jsonrpc: '2.0', id, error: { code: ProtocolErrorCode.InvalidRequest, message } });
  });
  const transport = new StdioServerTransport(process.stdin.pipe(input), process.stdout, { maxBufferSize: Infinity });
  const remote = new RemoteCalls(end);
  const served = serveStdio(() => serverFor(workspace, remote, options, version), {
    transport,
    onerror: (error) => say(error.message),
  });
  input.once('end', end);
  process.stdin.once('error', end);
  process.stdout.once('error', end);
  await ended;
  const impatience = setTimeout(() => void workspace.tools?.shell.abort(), POLITE_CLOSE_MS);
  await Promise.all([workspace.tools?.close(), served.close()]);
  clearTimeout(impatience);
  process.stdin.destroy();
  return shutdown?.status ?? 0;
}
