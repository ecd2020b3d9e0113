import { exec } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { SandboxManager } from '@anthropic-ai/sandbox-runtime';
import { createShell } from 'turnscope';
import { inFolder, race, report, samplers, timed } from './measure.mjs';

const PAUSED = { blocks: 6, blockSize: 20, pauseMs: 20 };
const BACK_TO_BACK = { blocks: 6, blockSize: 100 };

/** As its README has it, with writes allowed in the workspace alone. It needs socat and ripgrep. */
async function besideSandboxRuntime(shell, cwd) {
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: ['~/.ssh'], allowWrite: [cwd], denyWrite: [] },
  });
  const runners = {
    turnscope: (source) => shell.run(source),
    'sandbox-runtime': async (source) =>
      promisify(exec)(await SandboxManager.wrapWithSandbox(source)).finally(() => SandboxManager.cleanupAfterCommand()),
  };
  report('The same beside sandbox-runtime', '10x', await race(samplers(runners), { ...PAUSED, blocks: 4 }));
  await SandboxManager.reset();
}

export default {
  sandbox: () =>
    inFolder(async (folder) => {
      const [cwd, home] = ['work', 'home'].map((name) => `${folder}/${name}`);
      for (const path of [cwd, home]) mkdirSync(path);
      process.chdir(cwd);
      process.env.HOME = home;
      const [inside, outside] = [createShell({ profile: 'workspace' }), createShell()];
      const turns = samplers({
        turnscope: (source) => inside.run(source),
        'outside the sandbox': (source) => outside.run(source),
      });
      report('A change of state in the sandbox, 20 ms between calls', 'within 1.3x', await race(turns, PAUSED));
      report('The same back to back', 'within 1.3x', await race(turns, BACK_TO_BACK));
      await besideSandboxRuntime(inside, cwd).catch((error) => console.log(`\nNo sandbox-runtime: ${error.message}`));
      await Promise.all([inside.close(), outside.close()]);

      const opening = (profile) => async () => {
        let shell;
        const ms = await timed(async () => {
          shell = createShell({ profile });
          await shell.run(':');
        });
        await shell.close();
        return ms;
      };
      const openings = { turnscope: opening('workspace'), 'outside the sandbox': opening('unrestricted') };
      report('A new shell and its first turn', 'under 100 ms', await race(openings, { blocks: 15 }));
    }),
};
