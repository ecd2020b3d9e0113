/** What a command may follow: an operator, a keyword, a wrapper such as `command`, an assignment, or a quote that starts a value. */
const BEFORE_COMMAND = String.raw`(?:^|[;&|(){}!\x60]|\b(?:then|do|else|elif|if|while|until|time|builtin|command|eval|trap)(?:[ \t]+-\S*)*[ \t]|=\S{0,200})[ \t]*["'\\]?`;
const STARTS_A_COMMAND = new RegExp(`(?<=${BEFORE_COMMAND})`, 'my');

const words = new Map<string, RegExp>();

function hasCommand(text: string, names: string): boolean {
  const word = words.get(names) ?? new RegExp(`(?:${names})["']?(?![^\\s;&|)<>\`])`, 'g');
  words.set(names, word);
  word.lastIndex = 0;
  for (let found = word.exec(text); found; found = word.exec(text)) {
    STARTS_A_COMMAND.lastIndex = found.index;
    if (STARTS_A_COMMAND.test(text)) return true;
  }
  return false;
}

/**
 * Bash code that a turn may run, searched without parsing it. Answers are remembered, because the functions that a shell
 * carries can be long (nvm's come to 185 KB) and every turn asks the same questions of them.
 */
export class Code {
  readonly #text: string;
  readonly #earlier: Code | undefined;
  readonly #answers = new Map<string, boolean>();

  /** `earlier` is code that this text may call. */
  constructor(text: string, earlier?: Code) {
    this.#text = text;
    this.#earlier = earlier;
  }

  get text(): string {
    return this.#earlier ? `${this.#earlier.text}\n${this.#text}` : this.#text;
  }

  /** Whether it may have one of these names, given as a regex, as a command. When in doubt it says yes. */
  mayRun(names: string): boolean {
    return this.#ask(names, (text) => hasCommand(text, names));
  }

  has(pattern: RegExp): boolean {
    return this.#ask(String(pattern), (text) => pattern.test(text));
  }

  /** Whether it may run text that we cannot see. */
  get isOpenEnded(): boolean {
    return this.mayRun('source|eval|\\.');
  }

  #ask(question: string, search: (text: string) => boolean): boolean {
    const isInEarlier = (): boolean => (this.#earlier ? this.#earlier.#ask(question, search) : false);
    const answer = this.#answers.get(question) ?? (isInEarlier() || search(this.#text));
    this.#answers.set(question, answer);
    return answer;
  }
}
