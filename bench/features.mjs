// Each feature through the three interfaces, all in the sandbox, as the tools have it by default.
import { fileURLToPath } from 'node:url';
import { createShell } from 'turnscope';
import { connectTools, createTools } from 'turnscope/tools';
import { check, inFolder, race, report, samplers, timed } from './measure.mjs';

const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));
const PAUSED = { blocks: 4, blockSize: 15, pauseMs: 20 };
const SERVER = `python3 -c 'import socket, time; s = socket.create_server(("127.0.0.1", 0)); time.sleep(60)'`;

/** The same operations as `throughTools` gives. Each that starts a worker gives what stops it. */
const throughLibrary = (shell) => ({
  run: (source, options) => shell.run(source, options),
  async repl() {
    const python = shell.spawn('python3 -q', { terminal: true });
    await python.wait({ input: true });
    return async (line) => {
      const { cursor } = python.read();
      python.write(line);
      await python.wait({ input: true });
      return python.read(cursor).text;
    };
  },
  async serve() {
    const server = shell.spawn(SERVER);
    check((await server.wait({ port: true })).reason === 'listening', 'a port');
    return () => server.cancel();
  },
});

const throughTools = (tools) => ({
  run: async (command, options) => ({ stdout: (await tools.call('shell', { command, ...options })).data.output }),
  async repl() {
    const id = (await tools.call('shell', { command: 'python3 -q', terminal: true })).data.worker;
    return async (text) => (await tools.call('worker', { action: 'write', id, text })).data.output;
  },
  async serve() {
    const id = (await tools.call('shell', { command: SERVER, background: true })).data.worker;
    check(/listening/.test((await tools.call('worker', { action: 'wait', id, port: true })).text), 'a port');
    return () => tools.call('worker', { action: 'cancel', id });
  },
});

async function across(interfaces) {
  const each = async (make) =>
    Object.fromEntries(
      await Promise.all(Object.entries(interfaces).map(async ([name, via]) => [name, await make(via)])),
    );
  const turns = async (options, templates) =>
    samplers(await each((via) => (source) => via.run(source, options)), templates);
  const show = async (title, contenders, plan = PAUSED) => report(title, 'none', await race(await contenders, plan));

  await show('A change of state', turns());
  await show('The same on a terminal', turns({ terminal: true }));
  await show('A job, started and waited for', turns({}, [(n) => `echo ${n} & wait $!`]));
  let serial = 0;
  const line = async (via) => {
    const type = await via.repl();
    return () => timed(async () => check((await type(`${++serial} * 7\n`)).includes(serial * 7), "python's answer"));
  };
  await show('A line to python, and its answer', each(line));
  const stops = new Map(Object.values(interfaces).map((via) => [via, []]));
  const serving = (via) => () => timed(async () => stops.get(via).push(await via.serve()));
  await show('A server, from its start until it is known to listen', each(serving), { blocks: 8 });
  await show(
    'Stopping that server',
    each((via) => () => timed(stops.get(via).pop())),
    { blocks: 8 },
  );
}

export default {
  features: () =>
    inFolder(async (cwd) => {
      const [shell, tools] = [createShell({ cwd, profile: 'workspace' }), createTools({ cwd })];
      const far = await connectTools({ command: [process.execPath, CLI, 'mcp', '--cwd', cwd] });
      await across({ library: throughLibrary(shell), tools: throughTools(tools), MCP: throughTools(far) });

      const withOptions = (options) => (source) => shell.run(source, options);
      const options = {
        'no options': withOptions({}),
        'cwd and env': withOptions({ cwd: '/usr', env: { CC: 'clang' } }),
        limits: withOptions({ limits: { memoryBytes: 2 ** 30, processes: 100 } }),
        yieldOnInput: withOptions({ yieldOnInput: true }),
      };
      report(
        "A change of state with the library's options for one call",
        'none',
        await race(samplers(options), PAUSED),
      );
      await Promise.all([shell.close(), tools.close(), far.close()]);
    }),
};
