import type { Behaviour, Scenario } from './model/scenario.ts';

const DEAF: Behaviour = { ignores: ['SIGINT', 'SIGTERM'] };
const SERVER: Behaviour = { runsForever: true };

/** Each explores every interleaving of its script, its `anytime` actions, its processes and its timers. */
export const scenarios: readonly Scenario[] = [
  {
    name: 'one turn',
    bounds: '1 turn with a timeout and hooks, which may be static or fail to start',
    actions: 3,
    setup(host) {
      const shell = host.createShell();
      const turn = shell.run({
        leader: { writes: true },
        timeout: true,
        hooks: 'return',
        mayBeStatic: true,
        mayFailToStart: true,
      });
      host.anytime(shell.interrupt(), turn.cancel(), shell.close(), shell.abort());
    },
  },
  {
    name: 'an escapee',
    bounds: '1 turn whose descendant ignores SIGINT, holds the pipe, writes late and leaves the group',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      const descendant: Behaviour = { ignores: ['SIGINT'], writes: true, leavesGroup: true };
      const turn = shell.run({ leader: { writes: true }, descendant, timeout: true });
      host.anytime(shell.interrupt(), turn.heir.cancel(), shell.close(), shell.abort());
    },
  },
  {
    name: 'deaf and stopped',
    bounds: '1 turn whose leader ignores both polite signals; either process may stop',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      shell.run({ leader: { ...DEAF, stops: true }, descendant: { ...SERVER, stops: true } });
      host.anytime(shell.interrupt(), shell.close(), shell.abort());
    },
  },
  {
    name: 'never dies',
    bounds: '1 turn whose two processes survive SIGKILL',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      shell.run({ leader: { unkillable: true }, descendant: { unkillable: true, leavesGroup: true } });
      host.anytime(shell.interrupt(), shell.close(), shell.abort());
    },
  },
  {
    name: 'the terminal',
    bounds: '1 turn that holds the terminal, and may get Ctrl-C or stop',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      shell.run({ terminal: true, leader: { stops: true }, descendant: { ignores: ['SIGINT'] } });
      host.anytime(shell.interrupt(), shell.close());
    },
  },
  {
    name: 'a job',
    bounds: '1 turn at the terminal that may be stopped twice, with fg, bg and disown',
    actions: 3,
    setup(host) {
      const shell = host.createShell();
      const { heir } = shell.run({ terminal: true, jobControl: true, leader: { stops: 2 } });
      host.anytime(
        heir.resume(true),
        heir.resume(false),
        heir.disown(),
        heir.cancel(),
        shell.interrupt(),
        shell.close(),
      );
    },
  },
  {
    name: 'a shield',
    bounds: '1 turn with a timeout and a yield, then a guard cleanup that may never end',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      const turn = shell.run({ leader: DEAF, cleanup: {}, timeout: true, yields: true });
      host.anytime(shell.interrupt(), turn.heir.cancel(), shell.close(), shell.abort());
    },
  },
  {
    name: 'a late Esc',
    bounds: '1 turn with hooks and a guard cleanup, which yields before its postExec',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      shell.run({ leader: SERVER, cleanup: {}, yields: true, hooks: 'return' });
      host.anytime(shell.interrupt(), shell.abort());
    },
  },
  {
    name: 'a queue',
    bounds: '3 turns on one shell',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      const turns = [shell.run(), shell.run(), shell.run()];
      host.anytime(shell.interrupt(), shell.close(), ...turns.slice(1).map((turn) => turn.cancel()));
    },
  },
  {
    name: 'nested turns',
    bounds: '1 turn whose preExec runs another, with callbacks that may never return',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      shell.run({ hooks: 'hang', nested: {} });
      host.anytime(shell.interrupt(), shell.close(), shell.abort());
    },
  },
  {
    name: 'a yield',
    bounds: '1 turn with a descendant, a yield and a timeout',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      const turn = shell.run({
        leader: { writes: true },
        descendant: {},
        yields: true,
        timeout: true,
        workerLifetime: true,
      });
      host.anytime(shell.interrupt(), turn.cancel(), turn.heir.cancel(), turn.heir.disown(), shell.close());
    },
  },
  {
    name: 'a prompt',
    bounds: '1 turn with a timeout, which may ask for input, and whose heir may be signalled',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      const turn = shell.run({ leader: { writes: true }, asks: true, timeout: true });
      host.anytime(shell.interrupt(), turn.heir.signal(), turn.heir.cancel(), shell.close());
    },
  },
  {
    name: 'a worker',
    bounds: '1 turn with a timeout, beside 1 worker',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      shell.run({ leader: SERVER, timeout: true });
      const worker = shell.spawn({ leader: SERVER });
      host.anytime(shell.interrupt(), worker.cancel(), worker.disown(), shell.close(), shell.abort());
    },
  },
  {
    name: 'a sub-agent',
    bounds: '1 exchange with 1 turn and 1 fork, which has 1 turn',
    actions: 1,
    setup(host) {
      const shell = host.createShell();
      const scope = shell.scope();
      shell.run({ scope, leader: SERVER });
      const fork = shell.fork({ scope });
      fork.run({ leader: SERVER });
      host.anytime(shell.interrupt(), fork.interrupt(), fork.close(), shell.close());
    },
  },
  {
    name: 'the agent loop',
    bounds: '1 prompt and 1 later message. The model may fail, hang, refuse, be cut off, answer or make 2 shell calls',
    actions: 2,
    setup(host) {
      const shell = host.createShell();
      const scope = shell.scope();
      shell.agent(scope, [{}, { leader: SERVER }]);
      host.anytime(shell.interrupt(), scope.cancel(), shell.close());
    },
  },
  {
    name: 'signals',
    bounds: '1 shell and its fork; then the shell is rebuilt, with 1 turn',
    actions: 2,
    setup(host) {
      const first = host.createShell();
      const fork = first.fork();
      host.perform(first.attachSignals());
      host.perform(first.close());
      const rebuilt = host.createShell();
      host.perform(rebuilt.attachSignals());
      rebuilt.run({ leader: SERVER });
      host.anytime(
        fork.attachSignals(),
        rebuilt.detachSignals(),
        ...(['SIGINT', 'SIGQUIT', 'SIGTERM'] as const).map(host.signal),
      );
    },
  },
];
