// Bundles the library and the CLI into dist/.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeInspectorAssets } from './inspector-assets.mjs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Every start needs these, or they are tiny, and one file loads faster than several packages. */
const INLINED = ['xstate', 'immer', 'leven', 'commander', 'strip-ansi', 'ansi-regex'];

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }).filter(
    (name) => !INLINED.includes(name),
  ),
  conditions: ['module'],
  loader: { '.sh': 'text' },
  logLevel: 'warning',
};

/** commander needs this only for subcommands that are programs of their own, and it takes Node 2.5 ms to load. */
const withoutChildProcess = {
  name: 'commander-without-child-process',
  setup(plugin) {
    plugin.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) =>
      importer.includes('/commander/') ? { path, namespace: 'empty' } : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: '' }));
  },
};

const assetsBeside = {
  name: 'inspector-assets-beside',
  setup: (plugin) =>
    plugin.onResolve({ filter: /^inspector:assets$/ }, () => ({ path: './inspector.json', external: true })),
};

rmSync('dist', { recursive: true, force: true });
await writeInspectorAssets('dist/inspector.json');
await build({
  ...common,
  entryPoints: ['src/index.ts', 'src/check.ts', 'src/inspect.ts', 'src/tools.ts'],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  alias: { 'inspector:assets': './dist/inspector.json' },
  format: 'esm',
});

// The CLI is one function in one script, which its launcher compiles through a cache. Hosts still start on demand.
await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/program.cjs',
  format: 'cjs',
  plugins: [withoutChildProcess, assetsBeside],
  minifyWhitespace: true,
  lineLimit: 120,
  banner: { js: '(function (require, __filename, importModule) { "use strict";' },
  footer: { js: '})' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': '__filename' },
});
const digest = createHash('sha256').update(readFileSync('dist/program.cjs')).digest('hex').slice(0, 16);
await build({
  ...common,
  entryPoints: ['src/cli/launch.ts'],
  outfile: 'dist/cli.cjs',
  format: 'cjs',
  define: { PROGRAM_DIGEST: JSON.stringify(digest) },
});

const notices = [...INLINED, 'preact', 'zod'].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/BUNDLED-LICENCES.txt', notices.join('\n\n'));
