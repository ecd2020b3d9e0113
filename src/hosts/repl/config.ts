import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Hooks } from '../../index.ts';
import { userFolder } from '../folders.ts';
import { say } from '../render.ts';

const HOOK_NAMES = ['preExec', 'chpwd', 'postExec'];

/** The user's own hooks. A broken file is reported, and must not lock its owner out of a shell. */
export async function loadHooks(): Promise<Hooks | undefined> {
  const folder = userFolder('XDG_CONFIG_HOME');
  const path = folder && join(folder, 'config.mjs');
  if (!path || !existsSync(path)) return undefined;
  try {
    const { default: whole, ...named } = await import(pathToFileURL(path).href);
    const hooks: Record<string, unknown> = { ...named, ...whole };
    const wrong = Object.keys(hooks).find((name) => !HOOK_NAMES.includes(name) || typeof hooks[name] !== 'function');
    if (wrong) throw new Error(`${wrong} is not a hook; export the functions ${HOOK_NAMES.join(', ')}`);
    return hooks;
  } catch (error) {
    say(`${path} was not loaded: ${(error as Error).message}`);
    return undefined;
  }
}
