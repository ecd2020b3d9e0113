const hooks = new Set<() => void>();

function runHooks(): void {
  for (const hook of hooks) hook();
}

/** Runs `hook` when the host exits. All hooks share one listener, however many shells there are. */
export function atExit(hook: () => void): () => void {
  if (hooks.size === 0) process.on('exit', runHooks);
  hooks.add(hook);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0) process.off('exit', runHooks);
  };
}
