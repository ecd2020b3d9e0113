import { chromiumPath } from './chromium.js';
import { hasSandbox, hasTmux } from './tools.js';

/** Says once, before the run, which tests this machine cannot do. `.ci/run` installs what they need, so there it is an error. */
export default function announceSkips() {
  const missing = [
    !hasSandbox && 'the sandbox, which needs a working bubblewrap',
    !chromiumPath && 'the inspector in a browser, which needs chromium',
    !hasTmux && 'the terminal, which needs tmux',
  ].filter(Boolean);
  if (missing.length > 0 && process.env.REQUIRE_ALL_TOOLS) throw new Error(`cannot test ${missing.join('; ')}`);
  if (process.getuid() !== 0) missing.push("another user's processes, which need root");
  for (const what of missing) console.warn(`Skipping the tests of ${what}.`);
}
