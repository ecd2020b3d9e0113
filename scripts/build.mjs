// Bundles the entry points into dist/. Hosts become chunks of their own, loaded on demand.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { inspectorAssets } from './inspector-assets.mjs';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
/** Every import of the library needs these, and one file loads faster than several packages. */
const INLINED = ['xstate', 'immer', 'leven'];

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    index: 'src/index.ts',
    check: 'src/check.ts',
    inspect: 'src/inspect.ts',
    tools: 'src/tools.ts',
    cli: 'src/cli/main.ts',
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
  conditions: ['module'],

  loader: { '.sh': 'text' },
  plugins: [inspectorAssets],
  logLevel: 'warning',
});
chmodSync('dist/cli.js', 0o755);

const notices = [...INLINED, 'preact', 'zod'].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
});
writeFileSync('dist/BUNDLED-LICENCES.txt', notices.join('\n\n'));
