const node = process.execPath;
const REPOSITORY =
  'git init -q; git config user.email a@example.com; git config user.name a; echo a >f; git add f; git commit -qm a; echo b >f;';

/** The program that each needs, its source, and for each prompt what the screen shows and what is typed in reply. */
export const INTERACTIVE = [
  ['bash', 'read -p "name? " a', [/name\?$/, 'me\r']],
  ['bash', 'select a in x y; do break; done', [/#\?$/, '1\r']],
  ['bash', 'PS1="in> " HISTFILE= bash --norc', [/in>$/, 'sleep 0.2; echo $((6 * 7))\r'], [/42\nin>$/, 'exit\r']],
  ['sh', 'PS1="sh> " sh', [/sh>$/, 'exit\r']],
  ['cat', 'echo go; cat', [/go$/, 'a\r'], [/a\na$/, '\x04']],
  ['rm', 'touch f; rm -i f', [/remove.*\?$/, 'y\r']],
  ['cp', 'touch f g; cp -i f g', [/overwrite.*\?$/, 'y\r']],
  ['perl', `perl -e '$| = 1; print "perl: "; <STDIN>'`, [/perl:$/, '\r']],
  ['awk', `echo awk; awk 'BEGIN { getline }'`, [/awk$/, 'a\r\x04']],
  ['python3', 'python3 -q', [/>>>$/, 'import time; time.sleep(0.2); 6 * 7\r'], [/42\n>>>$/, '\x04']],
  ['python3', `python3 -c 'import getpass; getpass.getpass()'`, [/Password:$/, 'x\r']],
  ['python3', 'echo a=1 >p.py; python3 -m pdb p.py', [/\(Pdb\)$/, 'p 6 * 7\r'], [/42\n\(Pdb\)$/, 'q\r']],
  [
    'sh',
    `NODE_REPL_HISTORY= ${node}`,
    [/>$/, 'for (const t = Date.now(); Date.now() - t < 200; ); 6 * 7\r'],
    [/42\n>$/, '\x04'],
  ],
  ['npm', 'npm init', [/package name: \S+$/, '\r'], [/version: \S+$/, '\x03']],
  ['gdb', 'gdb -q -nx', [/\(gdb\)$/, 'p 6 * 7\r'], [/42\n\(gdb\)$/, 'q\r']],
  ['sqlite3', 'sqlite3', [/sqlite>$/, 'select 6 * 7;\r'], [/42.*sqlite>$/s, '.q\r']],
  ['psql', 'psql -W -h /nowhere', [/Password:$/, 'x\r']],
  ['vi', 'echo text >f; vi -u NONE f', [/text\n~/, ':q\r']],
  ['nano', 'nano -I f', [/Exit/, '\x18']],
  ['less', 'seq 999 | LESS= less', [/39\n:$/, ' '], [/78\n:$/, 'q']],
  ['more', 'seq 999 >f; more f', [/More/, 'q']],
  ['top', 'top', [/PID/, 'q']],
  ['ssh-keygen', 'ssh-keygen -q -t ed25519 -f key', [/passphrase.*:$/, '\r'], [/again:$/, '\r']],
  ['openssl', 'openssl passwd -6', [/Password:$/, 'x\r'], [/Verifying.*:$/, 'x\r']],
  ['git', `${REPOSITORY} git add -p`, [/Stage this hunk.*\?$/, 'y\r']],
];

/** None of these waits for input, whatever it prints. */
export const NOT_ASKING = [
  ['sleep', 'sleep 30'],
  ['sleep', 'printf "Continue? [y/N] "; sleep 30'],
  ['cat', 'sleep 30 | cat'],
  ['bash', 'while :; do :; done'],
  ['bash', 'while sleep 0.01; do printf "> "; done'],
  ['tail', 'touch f; tail -f f'],
  ['mkfifo', 'mkfifo p; cat p'],
  ['flock', 'flock f flock f true'],
  ['stty', 'stty raw -echo; sleep 30'],
  ['sh', `${node} -e 'setInterval(() => {}, 10)'`],
  ['sh', `${node} -e 'require("net").createServer().listen(0, "127.0.0.1")'`],
  ['python3', 'python3 -m http.server -b 127.0.0.1 0'],
  ['python3', `python3 -c 'import threading; threading.Event().wait()'`],
];
