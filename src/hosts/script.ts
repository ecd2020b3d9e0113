import { readFileSync, statSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';

export interface Script {
  /** For messages. */
  readonly name: string;
  readonly bytes: Buffer;
  /** Set when bash can read the same bytes again from this file. */
  readonly path: string | undefined;
}

/** A failure to be told in one line, with the status to exit with. */
export class HostError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const UTF8_BOM = Buffer.from('\uFEFF');

/** bash would run these as garbage. Mending them in a copy would change `$0`, which scripts rely on. */
export function requireBashEncoding({ name, bytes }: Script): void {
  const refuse = (problem: string, cure: string): never => {
    throw new HostError(1, `${name} ${problem}, which bash cannot run; save it ${cure}`);
  };
  if (['fffe', 'feff'].includes(bytes.toString('hex', 0, 2))) refuse('is in UTF-16', 'as UTF-8');
  if (bytes.subarray(0, UTF8_BOM.length).equals(UTF8_BOM)) refuse('starts with a byte order mark', 'without one');
  const [firstLine = ''] = bytes.toString('latin1', 0, 65536).split('\n', 1);
  if (firstLine.includes('\r') && !bytes.includes('\n')) refuse('has CR line endings', 'with LF');
  if (firstLine.endsWith('\r')) refuse('has Windows (CRLF) line endings', 'with LF');
}

export const inlineScript = (source: string): Script => ({ name: '-c', bytes: Buffer.from(source), path: undefined });

export async function readScript(file: string): Promise<Script> {
  if (file === '-') {
    const { buffer } = await import('node:stream/consumers');
    return { name: 'stdin', bytes: await buffer(process.stdin), path: undefined };
  }
  let script: Script;
  try {
    // A pipe, such as <(...), can be read only once.
    const again = statSync(file).isFile() && !/^\/(?:dev\/(?:stdin|fd\/)|proc\/self\/)/.test(file);
    script = { name: file, bytes: readFileSync(file), path: again ? file : undefined };
  } catch (error) {
    const { code, errno = 0, message } = error as NodeJS.ErrnoException;
    throw new HostError(code === 'ENOENT' ? 127 : 126, `${file}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
  }
  return script;
}
