import { useState } from 'preact/hooks';

const fields = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

/** State that is kept after the URL's #, so that a reload or a link shows the same. */
export function useAddress(name: string): [string | undefined, (value: string | undefined) => void] {
  const [value, setValue] = useState(() => fields().get(name) ?? undefined);
  const change = (next: string | undefined): void => {
    const all = fields();
    if (next) all.set(name, next);
    else all.delete(name);
    setValue(next);
    history.replaceState(null, '', `#${all}`);
  };
  return [value, change];
}
