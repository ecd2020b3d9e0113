import { InvalidArgumentError } from 'commander';

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, '': 1000, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d+\.?\d*|\.\d+)([a-z]*)$/.exec(text) ?? [];
  const unitMs = Object.hasOwn(UNIT_MS, unit) ? UNIT_MS[unit] : undefined;
  if (amount === undefined || unitMs === undefined) {
    throw new InvalidArgumentError('Give seconds, or a number with ms, s, m, h or d, such as 500ms.');
  }
  return Math.round(Number(amount) * unitMs);
}
