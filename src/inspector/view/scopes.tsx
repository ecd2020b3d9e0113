import type { JSX } from 'preact';
import { heirOf, type Id } from '../../machines/ids.ts';
import { CAUSES, type Cause } from '../../machines/scope/cause.ts';
import { find } from '../../machines/state.ts';
import { shortList } from '../../properties/narrator.ts';
import { duration, type Moment, timeAt } from './moment.ts';
import { Panel } from './panel.tsx';
import { stateInWords } from './words.ts';

const MOST_SHOWN = 300;
const KINDS: Readonly<Record<string, string>> = { s: 'fork', x: 'exchange', t: 'turn', w: 'worker' };

const DOINGS: Readonly<Record<string, string>> = {
  child: 'waiting for a child',
  pipe: 'waiting on a pipe',
  input: 'waiting for input',
  lock: 'waiting for a lock',
  network: 'waiting on the network',
};

export function Scopes({ recording, state, now, activity, chosen, choose }: Moment): JSX.Element {
  const items: JSX.Element[] = [];
  const add = (id: Id, depth: number, kind: string, cause: Cause | null, notes: unknown[]): void => {
    items.push(
      <button
        type="button"
        key={id}
        class={`node ${cause ?? 'none'}`}
        aria-pressed={id === chosen?.id}
        style={{ marginLeft: `${depth * 14}px` }}
        onClick={() => choose(id)}
      >
        <span>
          <b>
            {kind} {id}
          </b>{' '}
          {recording.lives.get(id)?.label}
        </span>
        <span class="muted">{[cause, ...notes].filter(Boolean).join(' · ')}</span>
      </button>,
    );
  };
  function visit(id: Id, depth: number): void {
    const scope = find(state.scope, id)?.context;
    if (!scope || items.length >= MOST_SHOWN) return;
    const agent = state.agent.find(({ context }) => context.shell === id);
    const owner = agent ?? find(state.turn, id) ?? find(state.worker, id) ?? find(state.session, id);
    const left = scope.deadlineAt === null ? 0 : scope.deadlineAt - now;
    const { turn, worker } = recording.lives.get(id)?.moves ?? {};
    const [birth] = turn ?? worker ?? [];
    const kind = agent ? 'agent' : scope.parent ? (KINDS[id[0] as string] as string) : 'shell';
    add(agent?.context.id ?? id, depth, kind, scope.cause, [
      owner && stateInWords(owner.value),
      birth && `${duration(now - timeAt(recording, birth.index))} so far`,
      left > 0 && `${duration(left)} left`,
    ]);
    const doings = (birth && activity[heirOf(id)]) || [];
    for (const { value, context } of state.child.filter((child) => child.context.owner === id)) {
      const others = context.members.map(
        ({ pid, name, grouped }) => `${pid} ${name}${grouped ? '' : ' (left its group)'}`,
      );
      add(context.id, depth + 1, 'process', context.cause, [
        context.pid && `pid ${context.pid}`,
        stateInWords(value),
        others.length > 0 && `with ${shortList(others)}`,
      ]);
    }
    if (doings.length > 0) {
      items.push(
        <p key={`${id} doing`} class="doing" style={{ marginLeft: `${depth * 14}px` }}>
          {shortList(doings.map(({ name, doing }) => `${name}: ${DOINGS[doing] ?? doing}`))}
        </p>,
      );
    }
    for (const child of scope.children) visit(child, depth + 1);
  }
  for (const { context } of state.scope) if (!context.parent) visit(context.id, 0);

  return (
    <Panel
      name="Scopes"
      tools={
        <span class="legend">
          {CAUSES.map((cause) => (
            <i key={cause} class={cause}>
              {cause}
            </i>
          ))}
        </span>
      }
    >
      <div class="scroll">
        {items}
        {items.length === 0 && <p class="muted">Every shell has closed. Step back to see its scopes.</p>}
        {items.length >= MOST_SHOWN && <p class="muted">These are the first {items.length}.</p>}
      </div>
    </Panel>
  );
}
