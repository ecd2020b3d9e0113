import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { say } from '../render.ts';

const MOST_BYTES = 64 * 1024;

const ADVICE = `The shell keeps its directory, variables and functions between calls. Start a server or a watcher with \
background, and a program that asks questions with terminal.

To change a file, read it first. Write a new file with a quoted here-document, cat > FILE <<'EOF', so that nothing in it \
is expanded. For a part of a file, use git apply with a diff, or a short script that fails unless the old text occurs \
exactly once. Never redirect a command into a file that it reads. Check the result with git diff. Leave alone the user's \
uncommitted changes that are not part of the task.

If the sandbox refuses something, the result says so. Do not try to get round it: tell the user which flag allows it.`;

/** From the repository's root down to the directory. Outside a repository, the directory alone. */
function foldersDownTo(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; !existsSync(join(folder, '.git')); folders.unshift(folder)) {
    if (dirname(folder) === folder) return [cwd];
    folder = dirname(folder);
  }
  return folders;
}

/** The host reads it outside the sandbox, so a link must not lead out of the repository. */
function readInside(root: string, path: string): string {
  const real = realpathSync(path);
  if (!real.startsWith(join(root, sep))) throw new Error('it is a link to a file outside the repository');
  const stats = statSync(real);
  if (!stats.isFile()) throw new Error('it is not a file');
  if (stats.size > MOST_BYTES) throw new Error(`it is larger than ${MOST_BYTES / 1024} KiB`);
  return new TextDecoder().decode(readFileSync(real)).replaceAll('\r\n', '\n').trim();
}

function projectInstructions(cwd: string): string[] {
  const folders = foldersDownTo(realpathSync(cwd));
  const paths = folders.map((folder) => join(folder, 'AGENTS.md')).filter((path) => existsSync(path));
  return paths.flatMap((path) => {
    try {
      return `Instructions from ${path}, which override those of the folders above it:\n\n${readInside(folders[0] as string, path)}`;
    } catch (error) {
      say(`${path} was not read: ${(error as Error).message}`);
      return [];
    }
  });
}

/** Made once for a conversation, so that a provider's cache of it stays valid. */
export function systemPrompt(cwd: string, sandbox: string): string {
  const opening = `You are a coding agent with a shell on ${process.platform}, which starts in ${cwd}. Be brief.`;
  return [opening, sandbox || 'Commands run with no sandbox.', ADVICE, ...projectInstructions(cwd)].join('\n\n');
}
