import * as z from 'zod';
import type { JournalEntry, JournalHeader } from './format.ts';

const idOf = (letters: string) => z.string().regex(new RegExp(`^[${letters}]\\d+$`), 'is not the right kind of id');
const cause = z.enum(['interrupt', 'explicit', 'deadline', 'rootAbort']);
const ms = z.number().nonnegative();
const pid = z.int().positive();
const [shell, turn, worker, child] = [idOf('s'), idOf('t'), idOf('w'), idOf('c')];
const [task, scope, agent] = [idOf('tw'), idOf('sxtw'), idOf('a')];
const birth = { parent: scope.nullable(), cause: cause.nullable() };

const entry = <const Type extends string, Shape extends z.ZodRawShape>(
  types: readonly [Type, ...Type[]],
  shape: Shape,
) => z.object({ seq: z.int(), at: ms, type: z.enum(types), ...shape });

export const headerSchema: z.ZodType<JournalHeader> = z.object({
  journal: z.literal('turnscope'),
  version: z.int().positive(),
  graceMs: ms,
  startedAt: z.string(),
  pid: z.int().optional(),
  fault: z.string().optional(),
  counterexample: z
    .object({ invariant: z.string(), message: z.string(), steps: z.array(z.string().nullable()) })
    .optional(),
});

export const entrySchema: z.ZodType<JournalEntry> = z.discriminatedUnion('type', [
  entry(['shell.opened'], { id: shell, ...birth }),
  entry(['exchange.opened'], { id: idOf('x'), ...birth }),
  entry(['shell.interrupted', 'signals.attached', 'signals.detached'], { id: shell }),
  entry(['scope.cancelled'], { id: scope, cause, limit: z.enum(['memory', 'processes']).optional() }),
  entry(['signal.received'], { signal: z.enum(['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP']) }),
  entry(['turn.submitted'], {
    id: turn,
    ...birth,
    shell,
    label: z.string(),
    hooks: z.boolean(),
    jobControl: z.boolean().optional(),
    terminal: z.boolean().optional(),
    yieldOnInput: z.boolean().optional(),
    timeoutMs: ms.nullable(),
    yieldAfterMs: ms.nullable(),
    workerLifetimeMs: ms.nullable(),
  }),
  entry(['worker.spawned'], { id: worker, ...birth, label: z.string(), lifetimeMs: ms.nullable() }),
  entry(['worker.disowned'], { id: worker }),
  entry(['worker.signalled'], { id: worker, signal: z.string() }),
  entry(['task.asked'], { id: task, guess: z.boolean() }),
  entry(['task.compiled'], { id: task, shields: z.boolean().optional() }),
  entry(['task.rejected'], { id: task }),
  entry(['task.evaluated'], { id: task, status: z.number().optional() }),
  entry(['task.childRequested'], { id: task, child, name: z.string(), shielded: z.boolean().optional() }),
  entry(['turn.hookReturned'], { id: turn, hook: z.enum(['preExec', 'postExec']) }),
  entry(['turn.collected'], { id: turn }),
  entry(['child.spawned'], { id: child, pid, terminal: z.boolean() }),
  entry(['child.failed', 'child.continued', 'child.drained'], { id: child }),
  entry(['child.stopped'], { id: child, signal: z.string().optional() }),
  entry(['worker.resumed'], { id: worker, foreground: z.boolean() }),
  entry(['child.exited'], { id: child, exit: z.object({ status: z.int(), signal: z.string().nullable() }) }),
  entry(['child.surveyed'], { id: child, members: z.array(z.object({ pid, name: z.string(), grouped: z.boolean() })) }),
  entry(['agent.opened'], {
    id: agent,
    shell,
    owner: agent.nullable(),
    label: z.string(),
    background: z.boolean(),
    maxSteps: z.int(),
    lifetimeMs: ms.nullable(),
    warns: z.boolean(),
  }),
  entry(['agent.received'], { id: agent, message: z.string(), typed: z.boolean() }),
  entry(['agent.prompted'], { id: agent, exchange: idOf('x') }),
  entry(['agent.responded'], {
    id: agent,
    calls: z.array(z.boolean()),
    ending: z.enum(['complete', 'cutOff', 'refused']),
  }),
  entry(['agent.requestFailed'], {
    id: agent,
    kind: z.enum(['passing', 'tooLong', 'final']),
    retryAfterMs: ms.nullable(),
  }),
  entry(['agent.callFinished'], { id: agent, call: z.int(), replied: z.boolean() }),
  entry(['agent.filled'], { id: agent, asked: z.boolean() }),
  entry(['agent.compacted'], { id: agent }),
  entry(['timer.fired'], {
    id: idOf('sxtwca'),
    timer: z.enum(['deadline', 'shield', 'yield', 'patience', 'kill', 'abandon', 'linger', 'retry', 'lifetime']),
  }),
]);
