import type { HostSignal } from '../machines/events.ts';

const SIGNALS: readonly HostSignal[] = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'];

// A process has one set of signals, however many copies of this package it has loaded.
const SLOT = Symbol.for('turnscope.signalSlot');
const slots = globalThis as { [SLOT]?: unknown };

/** Takes the process's one signal slot. Gives what frees it, or undefined when it is taken. */
export function claimSignals(onSignal: (signal: HostSignal) => void): (() => void) | undefined {
  if (slots[SLOT]) return undefined;
  const handlers = SIGNALS.map((signal) => [signal, () => onSignal(signal)] as const);
  slots[SLOT] = handlers;
  for (const [signal, handler] of handlers) process.on(signal, handler);
  return () => {
    if (slots[SLOT] !== handlers) return;
    slots[SLOT] = undefined;
    for (const [signal, handler] of handlers) process.off(signal, handler);
  };
}
