import { charts, script, style } from 'inspector:assets';
import { createHash } from 'node:crypto';
import type { Payload } from './payload.ts';

/** One self-contained document. Its policy lets only our script run, and only a served page connect. */
export function renderPage(title: string, source: Payload['source']): string {
  const svgs = Object.fromEntries(Object.entries(charts).map(([name, { svg, outline }]) => [name, { svg, outline }]));
  const payload = JSON.stringify({ charts: svgs, title, source } satisfies Payload).replaceAll('<', '\\u003c');
  const hash = createHash('sha256').update(script).digest('base64');
  const connect = source && 'served' in source ? "; connect-src 'self'" : '';
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-${hash}'${connect}">
<link rel="icon" href="data:,">
<title>turnscope inspector</title>
<style>${style}</style>
<body>
<script id="payload" type="application/json">${payload}</script>
<script>${script}</script>
`;
}
