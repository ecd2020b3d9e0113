import { chooseTable } from '../processes/choose.ts';
import type { Backend, BackendName } from './backend.ts';
import { createNativeBackend } from './native/backend.ts';
import { createPortableBackend } from './portable/backend.ts';

let native: Backend | undefined;

const portable = (): Backend => createPortableBackend(chooseTable().name === 'proc');

/** With no name: native wherever it loads, and portable elsewhere. */
export function chooseBackend(name: BackendName | undefined): Backend {
  if (process.platform === 'win32') throw new Error('turnscope does not support Windows; run it under WSL');
  if (name === 'portable') return portable();
  try {
    native ??= createNativeBackend();
    return native;
  } catch (error) {
    if (name === undefined) return portable();
    const [reason] = (error as Error).message.split('\n');
    throw new Error(`the native backend cannot load: ${reason}`, { cause: error });
  }
}
