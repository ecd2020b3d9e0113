// Bundles the library and the CLI into dist/. Every package goes into the bundle, except koffi, which is native code.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { build } from 'esbuild';
import { writeInspectorAssets } from './inspector-assets.mjs';
import { programsForEsbuild } from './programs.mjs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Some packages are CommonJS, and an ES module has no `require` through which it could load Node's own modules. */
const builtinsForCommonJs = {
  name: 'builtins-for-commonjs',
  setup(plugin) {
    plugin.onResolve({ filter: new RegExp(`^(node:|(${builtinModules.join('|')})$)`) }, ({ kind, path }) =>
      kind === 'require-call' ? { path, namespace: 'builtin' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

rmSync('dist', { recursive: true, force: true });
await writeInspectorAssets('dist/inspector.json');
const common = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  alias: { 'inspector:assets': './dist/inspector.json' },
  conditions: ['module'],
  loader: { '.sh': 'text' },
  plugins: [programsForEsbuild, builtinsForCommonJs],
  logLevel: 'warning',
  metafile: true,
};
const single = build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/turnscope.mjs',
  minify: true,
  banner: { js: '#!/usr/bin/env node' },
});
await build({
  ...common,
  entryPoints: {
    index: 'src/index.ts',
    check: 'src/check.ts',
    inspect: 'src/inspect.ts',
    tools: 'src/tools.ts',
    main: 'src/cli/main.ts',
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  external: Object.keys(manifest.optionalDependencies),
});
writeFileSync(manifest.bin.turnscope, "#!/usr/bin/env node\nimport('./main.js');\n", { mode: 0o755 });

const bundled = Object.keys((await single).metafile.inputs).flatMap(
  (path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
);
const notices = [...new Set([...bundled, 'node_modules/preact'])].sort().map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : license}`;
});
writeFileSync('dist/BUNDLED-LICENCES.txt', notices.join('\n\n'));
