import { isMainThread } from 'node:worker_threads';

/** Only Node's main thread can have its event loop watch a descriptor of ours. Bun, Deno and worker threads use the ticker. */
export const loopWatchesDescriptors = isMainThread && !process.versions.bun && !process.versions.deno;
