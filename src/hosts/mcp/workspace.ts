import { fileURLToPath } from 'node:url';
import { holdsHome, type Shell } from '../../index.ts';
import { say } from '../render.ts';
import { openTools } from '../tools/for-host.ts';
import type { ToolDefinition } from '../tools/results.ts';
import { describeTools, type ToolOptions, type Toolset } from '../tools/toolset.ts';

/** The server's tools. Started in the home folder or above it, they wait for the client's roots to give a workspace. */
export class Workspace {
  readonly definitions: readonly ToolDefinition[];
  /** Why there are no tools yet. */
  refusal = '';
  tools: Toolset | undefined;
  readonly #options: ToolOptions;
  readonly #onShell: (shell: Shell) => void;

  constructor(options: ToolOptions, onShell: (shell: Shell) => void) {
    this.#options = options;
    this.#onShell = onShell;
    try {
      this.#open(options);
    } catch (error) {
      if ((error as Error).name !== 'WorkspaceError') throw error;
      this.refusal = `turnscope ${(error as Error).message}`;
      say(`${(error as Error).message}. Until then it can use only a client's roots`);
    }
    this.definitions = this.tools?.definitions ?? describeTools(options);
  }

  /** The first root becomes the workspace, and the others can be written too. */
  useRoots(roots: readonly { uri: string }[]): void {
    const paths = roots.filter(({ uri }) => uri.startsWith('file://')).map(({ uri }) => fileURLToPath(uri));
    const [cwd, ...others] = paths.filter((path) => !holdsHome(path, process.env));
    const { allow } = this.#options;
    if (cwd && !this.tools)
      this.#open({ ...this.#options, cwd, allow: { ...allow, write: [...(allow?.write ?? []), ...others] } });
  }

  #open(options: ToolOptions): void {
    this.tools = openTools(options);
    this.#onShell(this.tools.shell);
  }
}
