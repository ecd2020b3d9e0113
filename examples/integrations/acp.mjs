// The Agent Client Protocol: a client's five terminal methods, each terminal a worker.
import { client } from '@agentclientprotocol/sdk';

export function clientWithTerminals(shell) {
  const terminals = new Map();
  const find = ({ terminalId }) => terminals.get(terminalId);

  const methods = {
    async create({ command, args = [], cwd, env = [], outputByteLimit }) {
      // Some agents send a whole command line, and no arguments.
      const worker = shell.spawn(args.length > 0 ? [command, ...args] : command, {
        cwd: cwd ?? undefined,
        env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
      });
      worker.closeStdin();
      const terminal = { worker, limit: outputByteLimit ?? Infinity };
      // A server that it leaves running must not hold up the exit.
      terminal.exited = worker.wait({ leader: true }).then(({ leaderStatus, status, signal }) => {
        terminal.exitStatus = { exitCode: leaderStatus ?? status, signal };
        return terminal.exitStatus;
      });
      terminals.set(worker.id, terminal);
      return { terminalId: worker.id };
    },
    async output(request) {
      const { worker, limit, exitStatus } = find(request);
      const from = Math.max(worker.read(Number.MAX_SAFE_INTEGER).cursor - limit, 0);
      const { text, omittedBytes } = worker.read(from);
      return { output: text.replace(/^\ufffd+/, ''), truncated: from + omittedBytes > 0, exitStatus };
    },
    wait_for_exit: (request) => find(request).exited,
    kill: (request) =>
      find(request)
        .worker.cancel()
        .then(() => ({})),
    async release(request) {
      await find(request).worker.cancel();
      terminals.delete(request.terminalId);
      return {};
    },
  };
  const app = client({ name: 'editor' });
  for (const [name, method] of Object.entries(methods))
    app.onRequest(`terminal/${name}`, ({ params }) => method(params));
  return app;
}
