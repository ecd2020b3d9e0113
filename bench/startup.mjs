import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { race, report, timed } from './measure.mjs';

const cwd = fileURLToPath(new URL('..', import.meta.url));
// Extra certificates slow every start of Node, which would flatter the ratio.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
const node = (...args) => execFileSync(process.execPath, args, { cwd, env });

export default {
  async startup() {
    const whole =
      (...args) =>
      () =>
        timed(() => node(...args));
    const commands = {
      'turnscope run -c true': whole('dist/cli.cjs', 'run', '-c', 'true'),
      'the same in ral': whole('dist/cli.cjs', 'run', '--lang', 'ral', '-c', '^true'),
      'a script that uses execa': whole(
        '--input-type=module',
        '-e',
        "import { execa } from 'execa'; await execa('bash', ['-c', 'true'])",
      ),
      'zx SCRIPT': whole('node_modules/zx/build/cli.js', 'bench/zx-script.mjs'),
      'a script that imports zx': whole('--input-type=module', '-e', "import { $ } from 'zx'; await $`true`"),
      'node -e 0': whole('-e', '0'),
    };
    report('The CLI, start to exit', 'ahead of zx', await race(commands, { blocks: 30 }));
    const load = (name) => () =>
      Number(
        node(
          '--input-type=module',
          '-e',
          `const t = performance.now(); await import('${name}'); console.log(performance.now() - t)`,
        ),
      );
    report('Importing', '2x execa', await race({ turnscope: load('turnscope'), execa: load('execa') }, { blocks: 30 }));
  },
};
