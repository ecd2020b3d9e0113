/** What a simulated shell has in place of a backend, a language and a view of /proc. */

import type { Backend } from '../effects/backends/backend.ts';
import type { Compiled, Evaluation, Interpreter, Source, TaskPort } from '../languages/port.ts';
import type { Watcher } from '../shell/observer.ts';
import type { SimulatedEnclosure } from './enclosure.ts';

const WIRING = { stdin: 'null', stdout: 'pipe', stderr: 'pipe', terminal: false } as const;
const never = (): (() => void) => () => {};

/** Simulated enclosures start nothing, so a backend is asked only for its name. */
export const backend = { name: 'portable', ownsTerminal: () => false } as Backend;

/** Each source is one program. It has no state but the directory that it started in. */
export class SimulatedInterpreter implements Interpreter {
  readonly cwd: string;

  constructor(cwd: string) {
    this.cwd = cwd;
  }

  async compile({ bytes, argv }: Source, { processes }: TaskPort): Promise<Compiled> {
    const evaluate = async (): Promise<Evaluation> => {
      const program = {
        path: '/',
        argv: [argv?.join(' ') ?? bytes.toString()] as const,
        env: {},
        cwd: this.cwd,
        control: false,
      };
      const child = processes.start(processes.prepare(program, { wiring: WIRING, sandbox: undefined }));
      const { status, signal } = (await (await child.wait()).drain()).collect().exit ?? { status: 1, signal: null };
      return { result: status === 0 ? { type: 'ok', value: null } : { type: 'exit', status }, signal };
    };
    return { kind: 'program', singleCommand: true, evaluate };
  }

  async isComplete(): Promise<boolean> {
    return true;
  }

  vocabulary(): ReturnType<Interpreter['vocabulary']> {
    return { commands: [], variables: [], searchPath: '', textOf: () => undefined };
  }

  fork(): Interpreter {
    return this;
  }

  async close(): Promise<void> {}
}

/** Simulated programs sleep: they never ask for input, listen on a port or pass a limit. */
export function watcher(pids: () => number[], enclosures: readonly SimulatedEnclosure[]): Watcher {
  return {
    stir() {},
    close() {},
    onAsking: never,
    onListening: never,
    onPassing: never,
    activity: () =>
      pids().map((pid) => ({ pid, name: 'program', doing: 'sleeping', cpuMs: 0, rssBytes: 0, ports: [] })),
    signal(signal) {
      if (signal !== 'SIGINT' && signal !== 'SIGTERM' && signal !== 'SIGKILL') return;
      for (const enclosure of enclosures) enclosure.signal([signal], null, pids());
    },
  };
}
