import type { Compiled, Interpreter, Language, Source, TaskPort, Vocabulary } from '../port.ts';
import { vocabularyOf } from './vocabulary.ts';

/** Stands in for an interpreter until its code has loaded. No turn can have run by then, so its state is the initial one. */
class Loading implements Interpreter {
  readonly #start: Parameters<Language>;
  readonly #loading: Promise<Interpreter>;
  #loaded: Interpreter | undefined;

  constructor(...start: Parameters<Language>) {
    this.#start = start;
    this.#loading = import('./interpreter.ts').then(({ openRal }) => (this.#loaded = openRal(...start)));
    // The first turn reports a failure.
    this.#loading.catch(() => {});
  }

  get cwd(): string {
    return this.#loaded?.cwd ?? this.#start[1].cwd;
  }

  compile(source: Source, task: TaskPort): Promise<Compiled> {
    return this.#loaded?.compile(source, task) ?? this.#loading.then((loaded) => loaded.compile(source, task));
  }

  async isComplete(source: Source): Promise<boolean> {
    return (await this.#loading).isComplete(source);
  }

  vocabulary(): Vocabulary {
    return this.#loaded?.vocabulary() ?? vocabularyOf([], this.#start[1].env);
  }

  fork(): Interpreter {
    return this.#loaded?.fork() ?? new Loading(...this.#start);
  }

  async close(): Promise<void> {}
}

/** ral is a quarter of the library's code, so it is loaded only for a shell that uses it. */
export const ral: Language = (...start) => new Loading(...start);
