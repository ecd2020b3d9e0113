export interface Variable {
  /** Attribute letters, as `declare` prints them. */
  readonly flags: string;
  /** `=` and the quoted value, or nothing for a variable that is declared but unset. */
  readonly assignment: string;
}

/** What save.sh printed, as latin1. */
export interface Report {
  /** The shell ended inside a function, so only variables with the `t` flag are known to be global. */
  readonly marked: boolean;
  readonly cwd: string;
  readonly umask: string;
  readonly variables: string;
  readonly options: string;
  readonly setOptions: string;
  /** A heading, and what `declare -F` printed. */
  readonly functionList: string;
  /** What `declare -f` printed. Undefined if bash found that no function had changed, and did not print them. */
  readonly functions: string | undefined;
  readonly aliases: string;
  /** `PID=STATUS` for each job that bash itself saw end. */
  readonly endedJobs: string;
}

const START = '\0start\0';
const END = '\0end\0';
const DECLARATION = /declare -([-a-zA-Z]+) ([a-zA-Z_]\w*)/y;
const SPECIAL = /[\n"'\\]/g;

/** The newline that ends a declaration. Quoted values may hold others. */
function endOfLine(text: string, from: number): number {
  let open = '';
  SPECIAL.lastIndex = from;
  for (let match = SPECIAL.exec(text); match; match = SPECIAL.exec(text)) {
    const [character] = match;
    if (character === '\\') SPECIAL.lastIndex += open === "'" ? 0 : 1;
    else if (open) open = open.endsWith(character) ? '' : open;
    else if (character === '\n') return match.index;
    else open = character === "'" && text[match.index - 1] === '$' ? "$'" : character;
  }
  return text.length;
}

export function parseVariables(text: string): Map<string, Variable> {
  const variables = new Map<string, Variable>();
  for (let start = 0; start < text.length; ) {
    const end = endOfLine(text, start);
    DECLARATION.lastIndex = start;
    const [head, flags = '', name = ''] = DECLARATION.exec(text) ?? [];
    const assignment = head && text.slice(start + head.length, end);
    // bash lists environment entries that are not names, such as `a.b`, but passes them on unaided.
    if (assignment === '' || assignment?.startsWith('=')) {
      variables.set(name, { flags: flags.replace('-', ''), assignment });
    }
    start = end + 1;
  }
  return variables;
}

/** The last whole report. A script with its own EXIT trap reports before that trap, and again after it. */
export function parseReport(file: Buffer): Report | undefined {
  const text = file.toString('latin1');
  const end = text.lastIndexOf(END);
  const start = text.lastIndexOf(START, end);
  if (end < 0 || start < 0) return undefined;
  const sections = text.slice(start + START.length, end).split('\0');
  const [marked, cwd = '', umask = '', variables = '', options = '', setOptions = '', ...code] = sections;
  const [functionList = '', , functions = '', aliases = '', endedJobs] = code;
  if (endedJobs === undefined) return undefined;
  return {
    marked: marked === 'marked',
    cwd: cwd.slice(0, -1),
    umask: umask.trim(),
    variables,
    options,
    setOptions,
    functionList,
    functions: functions === 'unchanged' ? undefined : functions,
    aliases,
    endedJobs,
  };
}
