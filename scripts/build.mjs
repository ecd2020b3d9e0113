// Bundles the entry points into dist/. Hosts become chunks of their own, loaded on demand.
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { inspectorAssets } from './inspector-assets.mjs';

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
  packages: 'external',
  loader: { '.sh': 'text' },
  plugins: [inspectorAssets],
  logLevel: 'warning',
});
chmodSync('dist/cli.js', 0o755);
