import type { execa } from 'execa';
import { requireDescriptors } from './descriptors.ts';

/** Loads execa on first use, so that the native backend never pays for it. */
export async function withExeca<Result>(use: (run: typeof execa) => Promise<Result>): Promise<Result> {
  requireDescriptors();
  const loaded = await import('execa');
  requireDescriptors();
  return use(loaded.execa);
}
