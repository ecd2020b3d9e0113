import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

const DEFAULTS = { XDG_CONFIG_HOME: '.config', XDG_STATE_HOME: '.local/state' };

/** A relative setting is ignored, as the XDG specification says. It would mean the working directory. */
export function userFolder(variable: keyof typeof DEFAULTS): string | undefined {
  const base = [process.env[variable] ?? '', join(homedir(), DEFAULTS[variable])].find(isAbsolute);
  return base && join(base, 'turnscope');
}
