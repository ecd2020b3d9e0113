import type { JSX } from 'preact';
import type { Id } from '../../machines/ids.ts';
import { CAUSES, type Cause } from '../../machines/scope/cause.ts';
import { find } from '../../machines/state.ts';
import { duration, type Moment, timeAt } from './moment.ts';

const MOST_SHOWN = 300;
const KINDS: Readonly<Record<string, string>> = { s: 'fork', x: 'exchange', t: 'turn', w: 'worker' };

export function Scopes({ recording, index, state, chosen, choose }: Moment): JSX.Element {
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
    const owner = find(state.turn, id) ?? find(state.worker, id) ?? find(state.session, id);
    const left = scope.deadlineAt === null ? 0 : scope.deadlineAt - timeAt(recording, index);
    add(id, depth, scope.parent ? (KINDS[id[0] as string] as string) : 'root', scope.cause, [
      owner?.value,
      left > 0 && `deadline in ${duration(left)}`,
    ]);
    for (const { value, context } of state.child.filter((child) => child.context.owner === id)) {
      const others = context.members
        .slice(0, 8)
        .map(({ pid, name }) => `${pid} ${name}`)
        .join(', ');
      add(context.id, depth + 1, 'child', context.cause, [
        context.pid && `pid ${context.pid}`,
        value,
        others && `with ${others}`,
      ]);
    }
    for (const child of scope.children) visit(child, depth + 1);
  }
  for (const { context } of state.scope) if (!context.parent) visit(context.id, 0);

  return (
    <section class="scopes" aria-label="Scopes">
      <h2>
        Scopes
        <span class="legend">
          {CAUSES.map((cause) => (
            <i key={cause} class={cause}>
              {cause}
            </i>
          ))}
        </span>
      </h2>
      <div class="scroll">
        {items}
        {items.length === 0 && <p class="muted">Every shell has closed. Step back to see its scopes.</p>}
        {items.length >= MOST_SHOWN && <p class="muted">These are the first {items.length}.</p>}
      </div>
    </section>
  );
}
