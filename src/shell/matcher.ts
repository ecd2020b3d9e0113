/** Gives the match, or null. */
type Search = (recent: string) => string | null;

export type Until = RegExp | string | Search;

/** A match may span writes, as long as it starts within this much of the earlier output. */
const MATCH_WINDOW = 8192;

function searchFor(until: Until): Search {
  if (typeof until === 'function') return until;
  if (typeof until === 'string') return (text) => (text.includes(until) ? until : null);
  const pattern = new RegExp(until.source, until.flags.replace(/[gy]/g, ''));
  return (text) => pattern.exec(text)?.[0] ?? null;
}

/** Searches a stream that arrives in pieces, without searching all of it again for each. */
export function matcher(until: Until): Search {
  const search = searchFor(until);
  let window = '';
  return (text) => {
    window += text;
    const match = search(window);
    if (window.length > 2 * MATCH_WINDOW) {
      const lineStart = window.lastIndexOf('\n', window.length - MATCH_WINDOW);
      window = window.slice(Math.max(lineStart, window.length - 2 * MATCH_WINDOW));
    }
    return match;
  };
}
