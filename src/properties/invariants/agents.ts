import { find } from '../../machines/state.ts';
import { type Invariant, some } from '../invariant.ts';

export const eachCallGetsOneResult: Invariant = {
  name: 'every tool call gets exactly one result',
  onCommand(command, { ledger }) {
    const { type, id } = command;
    const calls = ledger.agents.get(id)?.calls ?? [];
    if (type === 'startCall' || type === 'skipCall')
      return !calls.includes(command.call) && `call ${command.call} of ${id} has had its result`;
    return (
      ['request', 'compact', 'finish'].includes(type) &&
      calls.length > 0 &&
      `call ${calls[0]} of ${id} has had no result`
    );
  },
};

export const eachMessageIsDeliveredOnce: Invariant = {
  name: 'each answer and typed message is delivered once',
  onCommand(command, { ledger }) {
    const { type, id } = command;
    const waiting = ledger.agents.get(id)?.messages ?? [];
    if (type === 'deliver')
      return some(command.messages, (message) => !waiting.includes(message) && `${id} was given ${message} again`);
    const isDue = type === 'request' || (type === 'finish' && !command.more);
    return isDue && waiting.length > 0 && `${id} went on without ${waiting[0]}`;
  },
};

export const nothingIsRequestedAfterEsc: Invariant = {
  name: 'nothing is requested after Esc',
  onCommand({ type, id }, { after, ledger }) {
    const agent = ledger.agents.get(id);
    if (type === 'wake') return agent?.hushed && `${id} woke after a cancel, though the user had said nothing`;
    const isCancelled = agent && find(after.scope, agent.exchange ?? '')?.context.cause !== null;
    return (
      ['request', 'compact', 'startCall'].includes(type) &&
      isCancelled &&
      `${id} went on to ${type} after its exchange was cancelled`
    );
  },
};
