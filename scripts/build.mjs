// Bundles the library and the CLI into dist/.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeInspectorAssets } from './inspector-assets.mjs';
import { programsForEsbuild } from './programs.mjs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Every start needs these, or they are tiny, and one file loads faster than several packages. */
const INLINED = ['xstate', 'immer', 'leven', 'commander', 'strip-ansi', 'ansi-regex'];

/** commander is CommonJS, and an ES module has no `require` through which it could load Node's own modules. */
const builtinsForCommonJs = {
  name: 'builtins-for-commonjs',
  setup(plugin) {
    plugin.onResolve({ filter: /^node:/ }, ({ kind, path }) =>
      kind === 'require-call' ? { path, namespace: 'builtin' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
await writeInspectorAssets('dist/inspector.json');
await build({
  entryPoints: {
    index: 'src/index.ts',
    check: 'src/check.ts',
    inspect: 'src/inspect.ts',
    tools: 'src/tools.ts',
    main: 'src/cli/main.ts',
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }).filter(
    (name) => !INLINED.includes(name),
  ),
  alias: { 'inspector:assets': './dist/inspector.json' },
  conditions: ['module'],
  loader: { '.sh': 'text' },
  plugins: [programsForEsbuild, builtinsForCommonJs],
  logLevel: 'warning',
});
writeFileSync(manifest.bin.turnscope, "#!/usr/bin/env node\nimport('./main.js');\n", { mode: 0o755 });

const notices = [...INLINED, 'preact', 'zod'].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/BUNDLED-LICENCES.txt', notices.join('\n\n'));
