import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { quietly } from '../errors.ts';
import { removeTree } from '../scratch.ts';
import { xdgFolder } from './secrets.ts';

type Environment = Readonly<Record<string, string>>;

const MOST_BYTES = 10 * 2 ** 30;
const HOUR_MS = 3_600_000;
const UNUSED_MS = 30 * 24 * HOUR_MS;

/** Each variable, and the folder of the cache that it names. */
const VARIABLES = {
  XDG_CACHE_HOME: 'cache',
  XDG_CONFIG_HOME: 'config',
  XDG_DATA_HOME: 'data',
  XDG_STATE_HOME: 'state',
  npm_config_cache: 'npm',
  NPM_CONFIG_CACHE: 'npm',
  pnpm_config_store_dir: 'pnpm',
  PNPM_HOME: 'pnpm',
  YARN_GLOBAL_FOLDER: 'yarn',
  BUN_INSTALL_CACHE_DIR: 'bun',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  CARGO_HOME: 'cargo',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: 'go-build',
  GRADLE_USER_HOME: 'gradle',
  MAVEN_USER_HOME: 'maven',
  CHROME_CONFIG_HOME: 'chrome',
};

/** Beside the cache, where no command can write. */
interface Usage {
  readonly workspace: string;
  readonly bytes: number;
  readonly measuredAt: number;
}

const readRecord = (folder: string): Usage | undefined =>
  quietly(() => JSON.parse(readFileSync(`${folder}/record.json`, 'utf8')));

/** The user's own settings and installed tools show through as links, which cannot be written through. */
function linkInto(folder: string, source: string, names = quietly(() => readdirSync(source)) ?? []): void {
  // An earlier command could have left a link here, to make us write elsewhere.
  if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) unlinkSync(folder);
  mkdirSync(folder, { recursive: true });
  const present = new Set(readdirSync(folder));
  for (const name of names) {
    if (!present.has(name) && existsSync(`${source}/${name}`))
      quietly(() => symlinkSync(`${source}/${name}`, `${folder}/${name}`));
  }
}

/** What tools keep under the home folder, kept apart for one workspace. */
export class WorkspaceCache {
  /** For the commands of all workspaces to be kept out of. */
  readonly shelf: string;
  readonly path: string;
  readonly #workspace: string;
  #closed = false;

  /** Throws if it cannot be made. */
  constructor(workspace: string, shelf: string) {
    const hash = process.getBuiltinModule('node:crypto').createHash('sha256').update(workspace).digest('hex');
    const folder = `${shelf}/${hash.slice(0, 16)}`;
    this.shelf = shelf;
    this.path = `${folder}/files`;
    this.#workspace = workspace;
    const record = readRecord(folder);
    const isFull = (record?.bytes ?? 0) > MOST_BYTES;
    // Tidying removes a folder that has no record.
    if (isFull) quietly(() => renameSync(this.path, `${folder}-${Date.now()}`));
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    this.#note(record && !isFull ? record : { bytes: 0, measuredAt: isFull ? 0 : Date.now() });
  }

  /** Makes its folders, and gives the variables that send tools to them. */
  environment(env: Environment, home: string): Record<string, string> {
    const { path } = this;
    for (const kind of ['CONFIG', 'DATA'] as const)
      linkInto(`${path}/${kind.toLowerCase()}`, xdgFolder(kind, env, home));
    linkInto(`${path}/cache`, xdgFolder('CACHE', env, home), ['ms-playwright', 'Cypress']);
    linkInto(`${path}/cargo`, env.CARGO_HOME ?? `${home}/.cargo`, ['config.toml', 'config', 'env']);
    linkInto(`${path}/gradle`, env.GRADLE_USER_HOME ?? `${home}/.gradle`, [
      'gradle.properties',
      'init.gradle',
      'init.d',
    ]);
    return {
      ...Object.fromEntries(Object.entries(VARIABLES).map(([name, folder]) => [name, `${path}/${folder}`])),
      MAVEN_OPTS: `${env.MAVEN_OPTS ?? ''} -Dmaven.repo.local=${path}/maven/repository`.trim(),
    };
  }

  /** At most hourly, measures this cache for its next opening, and removes those that nobody will use again. */
  async tidy(): Promise<void> {
    const own = dirname(this.path);
    const stamp = `${this.shelf}/tidied`;
    if (Date.now() - (readRecord(own)?.measuredAt ?? 0) > HOUR_MS) {
      const bytes = await this.#measure(this.path);
      if (!this.#closed) this.#note({ bytes, measuredAt: Date.now() });
    } else if (Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0) < HOUR_MS) return;
    writeFileSync(stamp, '');
    for (const folder of readdirSync(this.shelf).map((name) => `${this.shelf}/${name}`)) {
      if (this.#closed || folder === own || folder === stamp) continue;
      const [record, idleMs] = [
        readRecord(folder),
        Date.now() - (quietly(() => statSync(`${folder}/record.json`).mtimeMs) ?? 0),
      ];
      const isOver = record
        ? idleMs > UNUSED_MS || (idleMs > HOUR_MS && !existsSync(record.workspace))
        : basename(folder).includes('-');
      if (isOver) await removeTree(folder);
    }
  }

  close(): void {
    this.#closed = true;
  }

  #note(size: Omit<Usage, 'workspace'>): void {
    writeFileSync(`${dirname(this.path)}/record.json`, JSON.stringify({ ...size, workspace: this.#workspace }));
  }

  async #measure(path: string): Promise<number> {
    const { lstat, readdir } = process.getBuiltinModule('node:fs/promises');
    const stats = this.#closed ? undefined : await lstat(path).catch(() => undefined);
    let bytes = (stats?.blocks ?? 0) * 512;
    for (const name of stats?.isDirectory() ? await readdir(path).catch(() => []) : [])
      bytes += await this.#measure(`${path}/${name}`);
    return bytes;
  }
}
