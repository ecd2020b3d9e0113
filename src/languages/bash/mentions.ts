/** What a command may follow: an operator, a keyword, a wrapper such as `command`, an assignment, or a quote that starts a value. */
const BEFORE_COMMAND = String.raw`(?:^|[;&|(){}!\x60]|\b(?:then|do|else|elif|if|while|until|time|builtin|command|eval|trap)(?:[ \t]+-\S*)*[ \t]|=\S{0,200})[ \t]*["'\\]?`;

const patterns = new Map<string, [quick: RegExp, exact: RegExp]>();

/** Whether bash code may have one of these names, given as a regex, as a command. It errs towards yes. */
export function mayRun(code: string, names: string): boolean {
  const word = String.raw`(?:${names})["']?(?![^\s;&|)<>\x60])`;
  if (!patterns.has(names)) patterns.set(names, [new RegExp(word, 'g'), new RegExp(`(?<=${BEFORE_COMMAND})`, 'my')]);
  const [quick, exact] = patterns.get(names) as [RegExp, RegExp];
  for (const { index } of code.matchAll(quick)) {
    exact.lastIndex = index;
    if (exact.test(code)) return true;
  }
  return false;
}
