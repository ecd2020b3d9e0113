import { isMainThread } from 'node:worker_threads';

const { bun, deno, node } = process.versions;

/** Only Node's main thread can have its event loop watch a descriptor of ours. Bun, Deno and worker threads use the ticker. */
export const loopWatchesDescriptors = isMainThread && !bun && !deno;

/** The host's runtime, and the arguments with which its executable runs a text or a file. */
export const runtime = deno
  ? { name: `Deno ${deno}`, evaluate: 'eval', run: ['run', '-A'] }
  : { name: bun ? `Bun ${bun}` : `Node ${node}`, evaluate: '-e', run: [] };
