import { chooseTable, requireOwnProc } from '../processes/choose.ts';
import type { Backend, BackendName } from './backend.ts';
import { createNativeBackend } from './native/backend.ts';
import { type Libc, loadLibc } from './native/libc.ts';
import { createPortableBackend } from './portable/backend.ts';

let libc: Libc | undefined;
const natives = new Map<boolean, Backend>();

const portable = (): Backend => createPortableBackend(chooseTable().name === 'proc');

/** Naming a process table asks for trees to be found by searching it, as on a system that cannot have holders. */
function native(): Backend {
  const wantsHolders = !process.env.TURNSCOPE_PROCESS_TABLE;
  libc ??= loadLibc();
  const backend = natives.get(wantsHolders) ?? createNativeBackend(libc, wantsHolders);
  natives.set(wantsHolders, backend);
  return backend;
}

/** With no name: native wherever it loads, and portable elsewhere. */
export function chooseBackend(name: BackendName | undefined): Backend {
  if (process.platform === 'win32') throw new Error('turnscope does not support Windows; run it under WSL');
  requireOwnProc();
  if (name === 'portable') return portable();
  try {
    return native();
  } catch (error) {
    if (name === undefined) return portable();
    const [reason] = (error as Error).message.split('\n');
    throw new Error(`the native backend cannot load: ${reason}`, { cause: error });
  }
}
