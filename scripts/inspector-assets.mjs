// Makes the content of the module `inspector:assets`. The charts are laid out here, so no host ever waits for elkjs.
import { rmSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

async function drawCharts() {
  const outfile = 'dist/draw.mjs';
  const entryPoints = ['src/inspector/charts/draw.ts'];
  await build({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  const { drawCharts } = await import(pathToFileURL(outfile));
  rmSync(outfile);
  return drawCharts();
}

async function bundleView() {
  const entryPoints = ['src/inspector/view/main.tsx', 'src/inspector/view/style.css'];
  const options = { entryPoints, outdir: 'view', write: false, bundle: true, minify: true, legalComments: 'eof' };
  const [script, style] = (await build(options)).outputFiles.map(({ text }) => text);
  return { script, style };
}

export async function writeInspectorAssets(path) {
  const [charts, view] = await Promise.all([drawCharts(), bundleView()]);
  writeFileSync(path, JSON.stringify({ charts, ...view }));
}
