import { createMachine } from 'xstate';

/**
 * A turn as its user can steer it. Every path through this chart is run on real processes.
 * `AMBUSH` cancels at the very event named, to reach states that last only microseconds.
 */
export const turnModel = createMachine({
  id: 'model',
  initial: 'ready',
  states: {
    ready: {
      on: {
        QUEUE: 'queued',
        RUN_STATIC: 'static',
        RUN_UNSTARTABLE: 'failed',
        RUN_WITH_HOOKS: 'preExec',
        RUN_OBEDIENT: 'obedient',
        RUN_DEAF: 'deaf',
        RUN_YIELDING: 'yielded',
        YIELD_AT_ONCE: 'yielded',
        LEAVE_BUSY_CHILD: 'leftovers',
        AMBUSH_SUBMITTED: 'cancelled',
        AMBUSH_CHILD_REQUESTED: 'cancelled',
        AMBUSH_SPAWNED: 'cancelled',
        AMBUSH_EXITED: 'cancelled',
        AMBUSH_LINGERING: 'cancelled',
        AMBUSH_DRAINED: 'cancelled',
        AMBUSH_ABORT: 'cancelled',
        RAL_AMBUSH_SUBMITTED: 'cancelled',
        RAL_CLEAN_UP: 'cleaning',
      },
    },
    queued: { on: { CANCEL: 'skipped', UNBLOCK: 'completed' } },
    preExec: { on: { NEST: 'nested', RETURN: 'postExec', CANCEL: 'preExecCancelled' } },
    nested: { on: { RETURN: 'postExec' } },
    preExecCancelled: { on: { RETURN: 'cancelled', HANG: 'cancelled' } },
    postExec: { on: { RETURN: 'completed', CANCEL: 'postExecCancelled' } },
    postExecCancelled: { on: { RETURN: 'completed', HANG: 'completed' } },
    obedient: {
      on: {
        EXIT: 'completed',
        LEAVE_CHILDREN: 'leftovers',
        INTERRUPT: 'cancelled',
        CANCEL: 'cancelled',
        ABORT: 'cancelled',
      },
    },
    deaf: { on: { INTERRUPT: 'interrupted', CANCEL: 'grace', ABORT: 'cancelled' } },
    interrupted: { on: { CANCEL: 'grace', EXIT: 'cancelled', HANG: 'cancelled' } },
    grace: { on: { DEADLINE: 'cancelled', ABORT: 'cancelled', HANG: 'cancelled' } },
    cleaning: { on: { EXIT: 'cancelled', EXIT_LATE: 'cancelled', HANG: 'cancelled', ABORT: 'cancelled' } },
    yielded: { on: { EXIT: 'workerDone', CANCEL_WORKER: 'workerDone', DISOWN: 'workerDone' } },
    leftovers: { on: { END_CHILDREN: 'workerDone', CANCEL_WORKER: 'workerDone' } },
    static: {},
    failed: {},
    skipped: {},
    completed: {},
    cancelled: {},
    workerDone: {},
  },
});
