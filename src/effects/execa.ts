import { closeSync, openSync } from 'node:fs';
import type { execa } from 'execa';

/** Four socket pairs, and the pipe on which libuv learns that `exec` worked. */
const DESCRIPTORS_PER_SPAWN = 10;

/** When a spawn runs out of descriptors, Node leaks those that it got and execa crashes the host. */
function requireDescriptors(): void {
  const taken: number[] = [];
  try {
    while (taken.length < DESCRIPTORS_PER_SPAWN) taken.push(openSync('/dev/null', 'r'));
  } finally {
    for (const fd of taken) closeSync(fd);
  }
}

/** Loads execa on first use, so that the native backend never pays for it. */
export async function withExeca<Result>(use: (run: typeof execa) => Promise<Result>): Promise<Result> {
  requireDescriptors();
  const loaded = await import('execa');
  requireDescriptors();
  return use(loaded.execa);
}
