import { type Draft, Immer } from 'immer';

// Contexts are never mutated outside a recipe, so freezing them would only cost time.
const { produce } = new Immer({ autoFreeze: false });

/** Turns an immer recipe into an assigner for XState's `assign`. */
export function update<Context, Event>(
  recipe: (context: Draft<Context>, event: Event) => void,
): (args: { context: Context; event: Event }) => Context {
  return ({ context, event }) =>
    produce(context, (draft) => {
      recipe(draft, event);
    });
}
