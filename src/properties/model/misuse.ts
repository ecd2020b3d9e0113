/** A scenario or an invariant that is misspelt would check less than its author thinks, and pass. These refuse it by name. */

import type { Invariant } from '../invariant.ts';

const BEHAVIOUR = ['ignores', 'unkillable', 'runsForever', 'stops', 'writes', 'leavesGroup'];
const PROCESSES = ['leader', 'descendant', 'cleanup'] as const;
const PROGRAM = [...PROCESSES, 'mayBeStatic', 'mayFailToStart', 'terminal'];
const TURN = ['timeout', 'yields', 'asks', 'workerLifetime', 'jobControl', 'hooks'];
const CALLBACKS = ['onStep', 'onCommand', 'afterStep'] as const;

export function onlyKeys(what: string, value: unknown, keys: readonly string[]): void {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new TypeError(
      `${what} takes an object with any of ${keys.join(', ')}, but was given ${JSON.stringify(value)}`,
    );
  const unknown = Object.keys(value).find((key) => !keys.includes(key));
  if (unknown) throw new TypeError(`${what} has no option '${unknown}'; it takes ${keys.join(', ')}`);
}

export function checkProgram(what: string, program: object, more: readonly string[]): void {
  onlyKeys(what, program, [...PROGRAM, ...more]);
  for (const role of PROCESSES) onlyKeys(role, Reflect.get(program, role) ?? {}, BEHAVIOUR);
}

export const checkTurn = (turn: object): void => checkProgram('run', turn, [...TURN, 'scope', 'nested']);

export function checkInvariant(invariant: Invariant): void {
  onlyKeys(`the invariant '${invariant?.name}'`, invariant, ['name', ...CALLBACKS]);
  if (!CALLBACKS.some((name) => typeof invariant[name] === 'function'))
    throw new TypeError(`the invariant '${invariant.name}' needs one of ${CALLBACKS.join(', ')}`);
}
