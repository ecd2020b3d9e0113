import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  readonly name: string;
  /** What goes beside the name. */
  readonly tools?: ComponentChildren;
  readonly children: ComponentChildren;
}

/** One part of the page, which can fill the window. */
export function Panel({ name, tools, children }: Props): JSX.Element {
  const [full, setFull] = useState(false);
  return (
    <section class={`${name.toLowerCase()}${full ? ' full' : ''}`} aria-label={name}>
      <h2>
        {name}
        {tools}
        <button
          type="button"
          class="enlarge"
          aria-label={`Enlarge ${name}`}
          aria-pressed={full}
          onClick={() => setFull(!full)}
        >
          ⤢
        </button>
      </h2>
      {children}
    </section>
  );
}
