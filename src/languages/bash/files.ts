import type { ProcessPort, ScratchFile, ScratchFiles } from '../port.ts';
import ask from './ask.sh?raw';
import prelude from './prelude.sh?raw';
import { toBytes } from './quote.ts';
import save from './save.sh?raw';
import trap from './trap.sh?raw';
import uncover from './uncover.sh?raw';

/** bash reads these at every turn, so their comments and indentation are taken out. */
const SCRIPTS = Object.entries({
  bash: prelude,
  'save.sh': save,
  'trap.sh': trap,
  'uncover.sh': uncover,
  'ask.sh': ask,
}).map(([name, text]) => [name, text.replace(/^ *(?:#.*)?\n|^ +/gm, '')] as const);
const NEWLINE = Buffer.from('\n');

/** Paths as bash sees them, in latin1: the folder of our scripts, the turn's own folder, and the file for its report. */
export interface Places {
  readonly directory: string;
  readonly files: string;
  readonly report: string;
}

/** The temporary files through which the host and one bash pass the state, the source and the report. */
export class TurnFiles {
  readonly places: Places;
  /** The first two of `places`, as text. */
  readonly inside: { readonly directory: string; readonly files: string };
  readonly report: ScratchFile;
  readonly #scratch: ScratchFiles;
  readonly #directory: string;
  readonly #reportPath: string;
  /** Undefined once it has been given back, and may be another turn's. */
  #folder: string | undefined;
  readonly #made = new Set<string>();
  #source: ScratchFile | undefined;

  constructor(scratch: ScratchFiles, { files, drop }: ReturnType<ProcessPort['folders']>) {
    for (const [name, text] of SCRIPTS) {
      const file = `${files.host}/${name}`;
      if (!scratch.has(file)) scratch.write(file, text);
    }
    // Commands can write in the drop folder, and must not be able to take this name first.
    const reportName = `report-${Math.random().toString(36).slice(2)}`;
    this.#scratch = scratch;
    this.#directory = files.host;
    this.#reportPath = `${drop.host}/${reportName}`;
    this.#folder = scratch.borrowFolder(files.host);
    this.inside = { directory: files.inside, files: files.inside + this.#folder.slice(files.host.length) };
    this.places = {
      directory: toBytes(files.inside),
      files: toBytes(this.inside.files),
      report: toBytes(`${drop.inside}/${reportName}`),
    };
    // Made here, so that its mode does not depend on the script's umask.
    this.report = scratch.create(this.#reportPath);
  }

  /** False once a command, or a cleaner of old files, has removed our scripts. They are the oldest, so they go first. */
  get intact(): boolean {
    return this.#scratch.has(`${this.#directory}/save.sh`);
  }

  write(name: string, code: string): void {
    if (!this.#folder) return;
    this.#made.add(name);
    this.#scratch.write(`${this.#folder}/${name}`, Buffer.from(code, 'latin1'));
  }

  remove(name: string): void {
    if (this.#made.delete(name)) this.#scratch.remove(`${this.#folder}/${name}`);
  }

  /** Makes the source's file and gives it space, while nobody is waiting. Writing the source then takes one quick call. */
  reserveSource(): void {
    this.#made.add('bash');
    this.#source = this.#scratch.create(`${this.#folder}/bash`);
    this.#source.overwrite(NEWLINE);
  }

  writeSource(content: Buffer): void {
    this.#source?.overwrite(content);
  }

  closeSource(): void {
    this.#source?.close();
  }

  removeAll(): void {
    if (!this.#folder) return;
    this.closeSource();
    this.report.close();
    for (const name of this.#made) this.remove(name);
    this.#scratch.remove(this.#reportPath);
    this.#scratch.returnFolder(this.#folder);
    this.#folder = undefined;
  }
}
