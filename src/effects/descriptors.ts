import { closeSync, openSync } from 'node:fs';

/** Four socket pairs, and the pipe on which libuv learns that `exec` worked. */
const DESCRIPTORS_PER_SPAWN = 10;

/** When a spawn runs out of descriptors, Node leaks those that it got and execa crashes the host. So throw before that. */
export function requireDescriptors(): void {
  const taken: number[] = [];
  try {
    while (taken.length < DESCRIPTORS_PER_SPAWN) taken.push(openSync('/dev/null', 'r'));
  } finally {
    for (const fd of taken) closeSync(fd);
  }
}
