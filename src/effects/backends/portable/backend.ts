import type { ChildProcess } from 'node:child_process';
import { closeSync, constants as fsConstants, fstatSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { execa as Execa, Options } from 'execa';
import { withExeca } from '../../execa.ts';
import { findProgram } from '../../paths.ts';
import {
  type Backend,
  controlDescriptor,
  killedBy,
  type Leader,
  type LeaderEvents,
  type Program,
  type Wiring,
} from '../backend.ts';
import { loopWatchesDescriptors } from '../runtime.ts';
import { openFifo, PipePool } from './pipes.ts';
import { type PortableReader, SocketPipe } from './socket-pipe.ts';
import { TickedPipe } from './ticked-pipe.ts';

const STREAMS = ['stdin', 'stdout', 'stderr'] as const;
const { O_RDONLY, O_WRONLY, O_NONBLOCK } = fsConstants;
const HostPipe = loopWatchesDescriptors ? SocketPipe : TickedPipe;

/** Filling a pool forks the host, so shells that start together share one. */
const sharedPool = new PipePool();

function stdioFor(wiring: Wiring, control: boolean): Options['stdio'] {
  const option = (end: Wiring['stdin' | 'stderr']) =>
    typeof end === 'object' ? (end as PortableReader).source : end === 'null' || end === 'stdout' ? 'ignore' : end;
  const stdio: unknown[] = STREAMS.map((name) => option(wiring[name]));
  for (const fd of wiring.shared ?? []) stdio[fd] = fd;
  if (control) stdio[controlDescriptor(wiring)] = 'pipe';
  return Array.from(stdio, (each) => each ?? 'ignore') as unknown as Options['stdio'];
}

/** Node cannot give two descriptors one socket, so `sh` joins them and then becomes the program. */
function joiningStreams(program: Program): Program {
  const [name, ...args] = program.argv;
  const onPath = findProgram(name, program.env.PATH) === program.path;
  return {
    ...program,
    path: '/bin/sh',
    argv: ['sh', '-c', 'exec "$0" "$@" 2>&1', onPath ? name : program.path, ...args],
  };
}

/** Where the wiring asks for a pipe, Node makes a socket. */
async function spawn(execa: typeof Execa, wanted: Program, wiring: Wiring, events: LeaderEvents): Promise<Leader> {
  const program = wiring.stderr === 'stdout' ? joiningStreams(wanted) : wanted;
  const [argv0, ...args] = program.argv;
  const running = execa(program.path, args, {
    argv0,
    cwd: program.cwd,
    env: program.env,
    extendEnv: false,
    stdio: stdioFor(wiring, program.control),
    detached: true,
    // Signals, waiting and buffering are the engine's.
    cleanup: false,
    buffer: false,
    reject: false,
  });
  const child = running as unknown as ChildProcess;
  const { pid } = child;
  if (pid === undefined) {
    const failed = await running;
    throw failed.cause ?? failed;
  }
  child.unref();
  child.once('exit', (code, signal) =>
    events.exited(signal ? killedBy(constants.signals[signal]) : { status: code ?? 0, signal: null }),
  );
  const [stdin, stdout, stderr, control] = [0, 1, 2, controlDescriptor(wiring)].map((fd) =>
    child.stdio[fd] ? new SocketPipe(child.stdio[fd] as Socket) : undefined,
  );
  const keepAlive = (keep: boolean): void => void (keep ? child.ref() : child.unref());
  return { pid, stdin, stdout, stderr, control, pipeLinks: () => [], keepAlive };
}

async function spawnOnPipes(pool: PipePool, program: Program, wiring: Wiring, events: LeaderEvents): Promise<Leader> {
  const ours: { -readonly [Name in (typeof STREAMS)[number]]?: Leader[Name] } = {};
  const theirs: Partial<Record<(typeof STREAMS)[number], number>> = {};
  const pipeLinks: string[] = [];
  try {
    for (const name of STREAMS.filter((stream) => wiring[stream] === 'pipe')) {
      await pool.take((path) => {
        // Theirs is first, so that our end never sees a pipe with no writer.
        theirs[name] = openSync(path, name === 'stdin' ? O_RDONLY : O_WRONLY);
        const fd = openSync(path, (name === 'stdin' ? O_WRONLY : O_RDONLY) | O_NONBLOCK);
        if (name === 'stdin') ours.stdin = HostPipe.writing(fd);
        else {
          pipeLinks.push(`pipe:[${fstatSync(fd).ino}]`);
          ours[name] = HostPipe.reading(fd);
        }
      });
    }
    const joined = wiring.stderr === 'stdout' && theirs.stdout !== undefined && { stderr: theirs.stdout };
    const leader = await withExeca((execa) => spawn(execa, program, { ...wiring, ...theirs, ...joined }, events));
    return { ...leader, ...ours, pipeLinks: () => pipeLinks };
  } catch (error) {
    for (const pipe of Object.values(ours)) pipe.close();
    throw error;
  } finally {
    for (const fd of Object.values(theirs)) closeSync(fd);
  }
}

export function createPortableBackend(hasProc: boolean): Backend {
  const pool = hasProc ? sharedPool : undefined;
  return {
    name: 'portable',
    ownsTerminal: () => false,
    watchExit: () => undefined,
    openPipe: (scratchPath) => pool?.open() ?? openFifo(scratchPath()),
    spawn: (program, wiring, events) =>
      pool ? spawnOnPipes(pool, program, wiring, events) : withExeca((execa) => spawn(execa, program, wiring, events)),
    close: () => pool?.close(),
  };
}
