import type { ChildProcess } from 'node:child_process';
import { closeSync, constants as fsConstants, fstatSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { execa as Execa, Options } from 'execa';
import { withExeca } from '../../execa.ts';
import { findProgram } from '../../paths.ts';
import { type Backend, killedBy, type Leader, type LeaderEvents, type Program, type Wiring } from '../backend.ts';
import { openFifo, PipePool } from './pipes.ts';
import { SocketPipe } from './socket-pipe.ts';

const STREAMS = ['stdin', 'stdout', 'stderr'] as const;

function stdioFor(wiring: Wiring, control: boolean): Options['stdio'] {
  const option = (end: Wiring['stdin' | 'stderr']) =>
    typeof end === 'object' ? (end as SocketPipe).socket : end === 'null' || end === 'stdout' ? 'ignore' : end;
  return [...STREAMS.map((name) => option(wiring[name])), ...(control ? ['pipe'] : [])] as unknown as Options['stdio'];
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
  const [stdin, stdout, stderr, control] = child.stdio.map((socket) =>
    socket ? new SocketPipe(socket as Socket) : undefined,
  );
  const keepAlive = (keep: boolean): void => void (keep ? child.ref() : child.unref());
  return { pid, stdin, stdout, stderr, control, pipeLinks: [], keepAlive };
}

async function spawnOnPipes(pool: PipePool, program: Program, wiring: Wiring, events: LeaderEvents): Promise<Leader> {
  const ours: Partial<Record<(typeof STREAMS)[number], SocketPipe>> = {};
  const theirs: Partial<Record<(typeof STREAMS)[number], number>> = {};
  const pipeLinks: string[] = [];
  try {
    for (const name of STREAMS.filter((stream) => wiring[stream] === 'pipe')) {
      const writable = name === 'stdin';
      await pool.take((path) => {
        // Theirs is first, so that our end never sees a pipe with no writer.
        theirs[name] = openSync(path, writable ? fsConstants.O_RDONLY : fsConstants.O_WRONLY);
        const fd = openSync(path, writable ? fsConstants.O_WRONLY : fsConstants.O_RDONLY);
        if (!writable) pipeLinks.push(`pipe:[${fstatSync(fd).ino}]`);
        ours[name] = writable ? SocketPipe.writing(fd) : SocketPipe.reading(fd);
      });
    }
    const joined = wiring.stderr === 'stdout' && theirs.stdout !== undefined && { stderr: theirs.stdout };
    const leader = await withExeca((execa) => spawn(execa, program, { ...wiring, ...theirs, ...joined }, events));
    return { ...leader, ...ours, pipeLinks };
  } catch (error) {
    for (const pipe of Object.values(ours)) pipe.close();
    throw error;
  } finally {
    for (const fd of Object.values(theirs)) closeSync(fd);
  }
}

export function createPortableBackend(hasProc: boolean): Backend {
  const pool = hasProc ? new PipePool() : undefined;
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
