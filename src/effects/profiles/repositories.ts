import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { quietly } from '../errors.ts';
import { isBeneath, physicalPath } from '../grants/grant.ts';

/** In a project's folder, these make an editor or an agent run code without asking. */
const RUNS_CODE =
  `.mcp.json .vscode/tasks.json .vscode/settings.json .vscode/mcp.json .cursor/mcp.json .cursor/hooks.json .claude/settings.json
  .claude/settings.local.json .claude/hooks .codex/config.toml .gemini/settings.json .zed/settings.json opencode.json`.split(
    /\s+/,
  );
/** In a git folder, these do the same for git, or send it to another folder that could. */
const STEERS_GIT = ['hooks', 'config', 'config.worktree', 'commondir'];
/** Repositories are looked for this far below the workspace, in this many folders. */
const [MOST_DEPTH, MOST_FOLDERS] = [2, 500];

export interface Repositories {
  /** git's folders for the workspace, where those lie outside it. */
  readonly write: string[];
  readonly guarded: string[];
}

const read = (path: string): string => quietly(() => readFileSync(path, 'utf8')) ?? '';

const foldersIn = (path: string): string[] =>
  (quietly(() => readdirSync(path, { withFileTypes: true })) ?? []).flatMap((entry) =>
    entry.isDirectory() ? `${path}/${entry.name}` : [],
  );

const settings = (gitFolder: string, key: string, base = gitFolder): string[] =>
  Array.from(
    read(`${gitFolder}/config`).matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, 'gim')),
    ([, path]) => physicalPath(path as string, base),
  );

/** A `.git` file is believed only if the folder that it names points back, or it could open any repository for writing. */
function gitFolderOf(top: string): string | undefined {
  const link = `${top}/.git`;
  if (existsSync(`${link}/HEAD`)) return physicalPath(link, '/') === link ? link : undefined;
  const named = /^gitdir: (.+?)\r?$/m.exec(read(link))?.[1];
  const folder = named && physicalPath(named, top);
  if (!folder) return undefined;
  const isWorktree = physicalPath(read(`${folder}/gitdir`).trim(), folder) === link;
  return isWorktree || settings(folder, 'worktree').includes(top) ? folder : undefined;
}

/** A linked worktree's own folder is always `worktrees/NAME` in that of its repository. */
const commonFolderOf = (folder: string): string =>
  existsSync(`${folder}/commondir`) && dirname(folder).endsWith('/worktrees') ? dirname(dirname(folder)) : folder;

const submodulesIn = (path: string): string[] =>
  foldersIn(path).flatMap((folder) => (existsSync(`${folder}/HEAD`) ? folder : submodulesIn(folder)));

function guardedIn(gitFolder: string, top: string): string[] {
  // A folder that is not there could not be guarded.
  quietly(() => mkdirSync(`${gitFolder}/hooks`));
  return [
    ...STEERS_GIT.map((name) => `${gitFolder}/${name}`),
    ...settings(gitFolder, 'hooksPath', top),
    ...settings(gitFolder, 'path'),
    ...foldersIn(`${gitFolder}/worktrees`).flatMap((folder) => [`${folder}/commondir`, `${folder}/config.worktree`]),
    ...submodulesIn(`${gitFolder}/modules`).flatMap((folder) => {
      const [tree = top] = settings(folder, 'worktree');
      return [...(tree === top ? [] : [`${tree}/.git`].filter(existsSync)), ...guardedIn(folder, tree)];
    }),
  ];
}

function topsBeneath(workspace: string): string[] {
  let level = [workspace];
  const folders = [workspace];
  for (let depth = 0; depth < MOST_DEPTH; depth++) {
    level = level.flatMap(foldersIn).filter((path) => !/\/(?:\.[^/]*|node_modules)$/.test(path));
    level = level.slice(0, MOST_FOLDERS - folders.length);
    folders.push(...level);
  }
  return folders.filter((folder) => existsSync(`${folder}/.git`));
}

/** What git needs, and what must not change, for a workspace. Paths are physical. A repository of all of `home` gets no writes. */
export function repositoriesOf(workspace: string, home: string): Repositories {
  let own = workspace;
  while (own !== '/' && !existsSync(`${own}/.git`)) own = dirname(own);
  const ownFolder = isBeneath(home, own) ? undefined : gitFolderOf(own);
  const guarded = [...new Set([own, ...topsBeneath(workspace)])].flatMap((top) => {
    const folder = gitFolderOf(top);
    const link = `${top}/.git`;
    return [
      ...(folder !== link && existsSync(link) ? [link] : []),
      ...(folder ? guardedIn(commonFolderOf(folder), top) : []),
    ];
  });
  return {
    write: ownFolder ? [commonFolderOf(ownFolder)].filter((folder) => !isBeneath(folder, workspace)) : [],
    guarded: [...new Set([...guarded, ...RUNS_CODE.map((name) => `${workspace}/${name}`)])],
  };
}
