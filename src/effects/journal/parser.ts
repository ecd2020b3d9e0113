import type { ZodType } from 'zod';
import { JOURNAL_VERSION, type JournalEntry, type JournalHeader } from './format.ts';
import { entrySchema, headerSchema } from './schema.ts';

/** A survey of the most processes that Linux allows would still fit. */
const LONGEST_LINE = 256 * 2 ** 20;
const LONGEST_HEADER = 2 ** 20;

export class JournalError extends Error {
  readonly line: number;

  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`);
    this.name = 'JournalError';
    this.line = line;
  }
}

export type JournalItem = { readonly line: number } & (
  | { readonly kind: 'header'; readonly header: JournalHeader }
  | { readonly kind: 'entry'; readonly entry: JournalEntry }
  /** The last line is unfinished, as after a crash. */
  | { readonly kind: 'torn' }
);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function validate<Value>(schema: ZodType<Value>, json: unknown, line: number): Value {
  const { data, error } = schema.safeParse(json);
  const [issue] = error?.issues ?? [];
  if (issue) throw new JournalError(line, `corrupt: ${[...issue.path, issue.message].join(': ')}`);
  return data as Value;
}

/** Turns a journal's text into items, however that text is cut up. */
export class JournalParser {
  #rest = '';
  #line = 0;
  /** Undefined until the header has been read. */
  #seq: number | undefined;

  *push(text: string): Generator<JournalItem> {
    const lines = text.split('\n');
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() as string;
    for (const line of lines) {
      this.#line++;
      if (line.trim() !== '') yield this.#parse(parseJson(line));
    }
    if (this.#rest.length > (this.#seq === undefined ? LONGEST_HEADER : LONGEST_LINE)) {
      throw new JournalError(this.#line + 1, 'too long to be a line of a turnscope journal');
    }
  }

  *end(): Generator<JournalItem> {
    this.#line++;
    const json = parseJson(this.#rest);
    if (json !== undefined || this.#seq === undefined) yield this.#parse(json);
    else if (this.#rest.trim() !== '') yield { kind: 'torn', line: this.#line };
  }

  #parse(json: unknown): JournalItem {
    const line = this.#line;
    if (this.#seq === undefined) {
      const { journal, version } = Object(json);
      if (journal !== 'turnscope') throw new JournalError(line, 'no header, so this is not a turnscope journal');
      if (version > JOURNAL_VERSION) {
        throw new JournalError(
          line,
          `format ${version} is newer than this turnscope, which reads up to ${JOURNAL_VERSION}; upgrade it`,
        );
      }
      this.#seq = 0;
      return { kind: 'header', line, header: validate(headerSchema, json, line) };
    }
    if (json === undefined) throw new JournalError(line, 'corrupt: it is not JSON');
    if (Object(json).journal) throw new JournalError(line, 'a second header; replay each journal by itself');
    const entry = validate(entrySchema, json, line);
    if (entry.seq !== ++this.#seq)
      throw new JournalError(line, `a gap: expected event ${this.#seq}, but found ${entry.seq}`);
    return { kind: 'entry', line, entry };
  }
}
