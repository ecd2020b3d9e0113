import type { Site, Steps } from '../runtime/code.ts';
import type { Value } from '../runtime/values.ts';

/** A library function: its type, its one line of help, and what it does. Arguments have the kinds that the type says. */
export interface Definition {
  readonly type: string;
  readonly help: string;
  /** A string is its source in ral. */
  readonly run: ((site: Site, ...args: never[]) => Value | Steps) | string;
}

export type Definitions = Readonly<Record<string, Definition>>;

export const define = (type: string, help: string, run: Definition['run']): Definition => ({ type, help, run });

export type List = readonly Value[];
