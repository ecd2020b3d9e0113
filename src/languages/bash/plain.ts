const LONGEST = 4096;

const VARIABLE = String.raw`\$(?:[\w?]|\{\w+\})`;
const QUOTED = String.raw`'[^']*'|"(?:[^"\\$\x60]|\\.|${VARIABLE})*"`;
const WORD = String.raw`(?:[\w@%+=:,./~*?^-]|\\.|${VARIABLE}|${QUOTED})+`;
const ITEM = String.raw`(?:\d?(?:>>|>&|>|<) *)?${WORD}`;
const KEYWORD = 'if|then|else|elif|fi|case|esac|for|select|while|until|do|done|in|function|time|coproc';
const COMMAND = String.raw`(?!(?:${KEYWORD})\b)${ITEM}(?: +${ITEM})*`;
const PLAIN = new RegExp(String.raw`^ *${COMMAND}(?: *(?:&&|\|\|?|;|\n) *${COMMAND})*[ \n]*$`);

/**
 * Whether a source is only simple commands joined by `;`, `&&`, `||`, `|` or a newline, as most are. Without aliases every
 * bash can parse such a source, so its turn need not wait to be told so. False says nothing: bash then decides.
 */
export function isPlain(bytes: Buffer): boolean {
  const text = bytes.length > LONGEST ? '' : bytes.toString('latin1');
  return !/[^\n -~]/.test(text) && PLAIN.test(text);
}
