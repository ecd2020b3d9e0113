import type { Invariant } from '../invariant.ts';
import * as agents from './agents.ts';
import * as dues from './dues.ts';
import * as processes from './processes.ts';
import * as scopes from './scopes.ts';

/** When one step breaks several, the first is reported, so the more specific come earlier. */
export const invariants: readonly Invariant[] = [
  scopes.causesNeverFall,
  scopes.interruptNeverLatches,
  scopes.foregroundSparesWorkers,
  scopes.oneShellFacesSignals,
  processes.deadAreNotSignalled,
  processes.shieldsDelayDelivery,
  processes.signalFitsCause,
  processes.noOutputIsLost,
  processes.stagesKeepTheirOrder,
  processes.nothingIsLeftUnreported,
  processes.stoppedJobsFreeTheTerminal,
  processes.staticTurnRunsNothing,
  processes.closeLeavesNothing,
  scopes.cancelReachesItsSubtree,
  dues.cancelHaltsTheEvaluation,
  dues.politeSignalIsSent,
  dues.timersKeepTheirTimes,
  dues.finishedWorkDoesNotTimeOut,
  agents.eachCallGetsOneResult,
  agents.eachMessageIsDeliveredOnce,
  agents.nothingIsRequestedAfterEsc,
];
