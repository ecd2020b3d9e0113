import { goesOn, type Signal } from '../../machines/commands.ts';
import type { Cause } from '../../machines/scope/cause.ts';
import { find } from '../../machines/state.ts';
import { lineage } from '../aims.ts';
import { type Invariant, some } from '../invariant.ts';
import { type ChildRecord, childrenOwnedBy, seenAlive } from '../ledger.ts';

/** However late it is, a signal that was never sent comes before SIGKILL. */
export function fittingSignal(cause: Cause, child: ChildRecord): Signal {
  if (cause === 'rootAbort' || child.pierced || (child.grace === 'over' && child.sent.length > 0)) return 'SIGKILL';
  return cause === 'interrupt' && !child.leaderDead ? 'SIGINT' : 'SIGTERM';
}

export const signalFitsCause: Invariant = {
  name: 'each signal fits the cause',
  onCommand(command, { after, ledger }) {
    const child = ledger.children.get(command.id);
    if (!child) return undefined;
    if (command.type === 'arm') {
      return command.timer === 'kill' && child.grace !== 'none' && `SIGKILL for ${child.id} was postponed`;
    }
    if (command.type !== 'signal' || command.signals[0] === 'SIGCONT') return undefined;
    const [signal] = command.signals as [Signal];
    const cause = find(after.scope, child.owner)?.context.cause;
    if (!cause) return `${child.id} got ${signal} with no cause`;
    const fitting = fittingSignal(cause, child);
    if (signal !== fitting) return `${child.id} got ${signal}, but ${cause} calls for ${fitting}`;
    if (signal === 'SIGKILL') return undefined;
    if (child.sent.includes(signal)) return `${child.id} got ${signal} twice`;
    return !command.signals.includes('SIGCONT') && `${child.id} got ${signal} without SIGCONT, and may be stopped`;
  },
};

export const shieldsDelayDelivery: Invariant = {
  name: 'a shield delays delivery until it runs out, or an abort pierces it',
  onCommand(command, { after, ledger }) {
    const child = ledger.children.get(command.id);
    if (command.type !== 'signal' || command.signals[0] === 'SIGCONT' || !child?.shielded || child.leaderDead) return;
    const pierced = child.grace === 'over' || find(after.scope, child.owner)?.context.cause === 'rootAbort';
    return !pierced && `the cleanup ${child.id} got ${command.signals[0]} while it was shielded`;
  },
  onStep: ({ before, after }) =>
    before.child !== after.child &&
    some(
      after.child,
      ({ value, context: { id, cause } }) =>
        cause === 'rootAbort' && value.startsWith('alive') && `${id} runs on after an abort`,
    ),
};

export const deadAreNotSignalled: Invariant = {
  name: 'nothing is signalled once seen dead',
  onCommand(command, { ledger }) {
    if (command.type !== 'signal') return undefined;
    const child = ledger.children.get(command.id);
    if (!child) return `${command.id} was signalled after it was over`;
    const pinned = command.group === child.pid && (!child.leaderDead || child.members.some(({ grouped }) => grouped));
    if (command.group !== null && !pinned) return `group ${command.group} was signalled after it was seen empty`;
    const alive = new Set(seenAlive(child));
    return some(command.pids, (pid) => !alive.has(pid) && `pid ${pid} was signalled after it was seen dead`);
  },
};

export const stagesKeepTheirOrder: Invariant = {
  name: 'wait, classify, drain and collect keep their order',
  onCommand(command, { ledger }) {
    if (command.type === 'finishWorker' || (command.type === 'collect' && !goesOn(command.kind))) {
      return some(
        childrenOwnedBy(ledger, command.id),
        ({ id, stage }) => stage !== 'drained' && `${command.id} was collected before ${id} was drained`,
      );
    }
    const child = ledger.children.get(command.id);
    if (command.type === 'classify' && child?.stage === 'running' && !child.givenUp) {
      return `${child.id} was classified before it was waited for`;
    }
    // A tree that outlives its leader is drained a second time, at its end.
    const early = command.type === 'drain' && child && child.stage !== 'classified' && child.stage !== 'drained';
    return early && `${command.id} was drained before it was classified`;
  },
};

export const noOutputIsLost: Invariant = {
  name: "no byte written before the leader's exit is lost",
  onCommand(command, { facts }) {
    // After a yield, the rest goes to the heir.
    const final =
      command.type === 'collect' ? !goesOn(command.kind) : command.type === 'finishWorker' && !command.disowned;
    return final && facts.hasUnreadOutput(command.id) && `${command.id} was collected with output still in its pipe`;
  },
};

export const nothingIsLeftUnreported: Invariant = {
  name: 'a settled turn owns no live process unless it is reported',
  onCommand(command, { facts, commands }) {
    if (command.type !== 'collect' && command.type !== 'finishWorker') return undefined;
    const passedOn = commands.some(({ type, id }) => type === 'handOver' && id === command.id);
    if (passedOn) return command.cause && `${command.id} was cancelled, yet passed processes to a worker`;
    if (command.type === 'finishWorker' && command.disowned) return undefined;
    const reported = command.unstoppable.map(({ pid }) => pid);
    return some(
      facts.livePids(command.id),
      (pid) => !reported.includes(pid) && `${command.id} ended, but pid ${pid} lives on unreported`,
    );
  },
};

export const stoppedJobsFreeTheTerminal: Invariant = {
  name: 'a stopped job never keeps the terminal',
  onStep({ after, event, commands }) {
    if (event.type !== 'child.stopped' || !find(after.child, event.id)?.value.startsWith('alive')) return undefined;
    const answered = commands.some(({ type, id }) => id === event.id && (type === 'takeTerminal' || type === 'signal'));
    return !answered && `${event.id} stopped, and was neither continued nor relieved of the terminal`;
  },
};

export const staticTurnRunsNothing: Invariant = {
  name: 'a static turn runs no hook',
  onCommand: (command, { ledger }) =>
    (command.type === 'runHook' || command.type === 'evaluate') &&
    ledger.uncompiled.has(command.id) &&
    `${command.id} ran ${command.type === 'runHook' ? command.hook : 'its source'} without having compiled`,
};

export const closeLeavesNothing: Invariant = {
  name: 'close leaves nothing',
  onCommand(command, { before, after }) {
    if (command.type !== 'closeShell') return undefined;
    const owners = [
      ...after.scope.map(({ context }) => context.id),
      ...after.child.map(({ context }) => context.owner),
    ];
    return some(
      owners,
      (id) => lineage(before, id).includes(command.id) && `${command.id} closed while ${id} was still at work`,
    );
  },
};
