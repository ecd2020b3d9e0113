// `import script from './file.ts?program'` gives that module, bundled, as text for another Node process to run.
import { relative, resolve } from 'node:path';
import { buildSync } from 'esbuild';

const SUFFIX = /\?program$/;

function bundle(path) {
  const options = { bundle: true, minify: true, write: false, platform: 'node', target: 'node20' };
  return buildSync({ ...options, entryPoints: [path.replace(SUFFIX, '')] }).outputFiles[0].text;
}

export const programsForEsbuild = {
  name: 'programs',
  setup(plugin) {
    plugin.onResolve({ filter: SUFFIX }, ({ path, resolveDir }) => ({
      path: relative('.', resolve(resolveDir, path)),
      namespace: 'program',
    }));
    plugin.onLoad({ filter: /./, namespace: 'program' }, ({ path }) => ({ contents: bundle(path), loader: 'text' }));
  },
};

export const programsForVite = {
  name: 'programs',
  enforce: 'pre',
  load: (id) => (SUFFIX.test(id) ? `export default ${JSON.stringify(bundle(id))};` : undefined),
};
