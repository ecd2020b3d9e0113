import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { onEachBackend, started, tempDir } from '../support/shells.js';
import { bashVersion } from '../support/tools.js';

const ENV = { PATH: process.env.PATH, GIVEN: 'a "b" $c\nd', 'BASH_FUNC_given%%': '() { echo given; }' };

/** What one turn does, what the next runs, what that prints, and the first bash that can do it. */
const CARRIED = {
  'plain and exported variables': ['a=1; export b=2', 'echo $a; printenv a b', '1\n2\n'],
  'awkward values': [
    String.raw`v=$'a\n"b" \'c\' $d \\\ndeclare -x e="1"\xff'; w='$'`,
    'printf %s "$v$w" | od -An -c | tr -d " \\n"; echo ${e-unset}',
    `${String.raw`a\n"b"'c'$d\\ndeclare-xe="1"377$unset`}\n`,
  ],
  'arrays and attributes': [
    'a=(1 "2 3" [7]=x); declare -A m=(["k ]"]=v); declare -i n=1; declare -n r=n; readonly c=1',
    'n+=1; echo "${!a[*]} ${a[1]} ${m["k ]"]} $r"; (c=2) 2>/dev/null || echo fixed',
    '0 1 7 2 3 v 2\nfixed\n',
    4.3,
  ],
  'the given environment, untouched': [':', 'printenv GIVEN; given', 'a "b" $c\nd\ngiven\n'],
  'an unset of what was given': [
    'unset GIVEN IFS; unset -f given',
    'echo ${GIVEN-no} ${IFS-no}; type -t given',
    'no no\n',
  ],
  'an export that was withdrawn': ['GIVEN=x; export -n GIVEN', 'echo $GIVEN; printenv GIVEN', 'x\n'],
  'functions, exported or not': [
    'f() { cat <<E\nf$1\nE\n}; g-h() { echo g; }; e() { echo e; }; export -f e',
    'f 1; g-h; bash -c e',
    'f1\ng\ne\n',
  ],
  'functions named like builtins': [
    'cd() { echo mine; }; read() { :; }; shopt() { :; }; declare() { :; }; x=1',
    'cd; echo $x',
    'mine\n1\n',
  ],
  'a change beside an EXIT trap in POSIX mode': [
    "set -o posix; trap 'y=2' EXIT; x=1; cd /",
    'echo $x $y $PWD',
    '1 2 /\n',
  ],
  'a here-document that looks like more functions': [
    "a() { cat <<'E'\n}\nb () \n{ :; }\necho ran\nE\n}; b() { echo b; }",
    'a; b',
    '}\nb () \n{ :; }\necho ran\nb\n',
  ],
  'variables that our prelude uses': [
    'FUNCNEST=1; readonly OLDPWD=/ IFS=, LC_ALL=C',
    'echo once $FUNCNEST $OLDPWD "$IFS" $LC_ALL',
    'once 1 / , C\n',
  ],
  'messages that name no file of ours': [
    'f() { nope; }',
    '{ nope; f; } 2>&1 | cut -d: -f1,3',
    'bash: nope\nbash: nope\n',
  ],
  'no function of ours': [':', "echo 'see source' and trap; declare -F given trap", 'see source and trap\ngiven\n'],
  'a function that sets a trap': ["f() { trap 'echo bye' EXIT; }", 'f; trap', "trap -- 'echo bye' EXIT\nbye\n"],
  aliases: [`alias hi='echo "it'\\''s"' ls='echo no'`, 'hi; ls', "it's\nno\n"],
  'shopt options': [
    'shopt -s nullglob; shopt -u sourcepath',
    'echo a *.none; shopt -q sourcepath || echo off',
    'a\noff\n',
  ],
  extdebug: ['shopt -s extdebug', 'shopt -q extdebug && echo on', 'on\n'],
  'the umask': ['umask 777', 'umask', '0777\n'],
  'the last directory and the stack': ['cd /usr; pushd /usr/bin; pushd /', 'dirs; cd -', '/ /usr/bin /usr\n/usr/bin\n'],
  'a directory with a newline, through a link': [
    "mkdir d; ln -s d $'l\\n'; cd $'l\\n'",
    'echo "<${PWD##*/}>"',
    '<l\n>\n',
  ],
  'a directory that was renamed': ['mkdir a; cd a; mv ../a ../b', 'basename "$PWD"', 'b\n'],
  'state from before a failure': ['set -e; a=1; false; a=2', 'echo $a', '1\n'],
  'state from inside the EXIT trap': ["trap 'a=2' EXIT; a=1", 'echo $a', '2\n'],
  'state from before an EXIT trap that exits': ["trap 'exit 3' EXIT; a=1", 'echo $a', '1\n'],
  'state after the EXIT trap is cleared': ['trap : EXIT; trap - EXIT; a=1', 'echo $a', '1\n'],
  'globals, not locals, after an exit inside functions': [
    'a=global; g() { local a=g b IFS=, PATH=/none; local -r c=1; local -n n=a; d=set; exit; }; f() { local a=f b=f; T=1 g; }; f',
    'echo $a ${b-no} ${c-no} ${n-no} ${T-no} $d ${#IFS}; declare -p a; ls -d /',
    'global no no no no set 3\ndeclare -- a="global"\n/\n',
    4.3,
  ],
  'the earlier state, after SIGKILL': ['a=1; kill -KILL $$', 'echo ${a-earlier}', 'earlier\n'],
  'the earlier state, after exec': ['a=1; exec true', 'echo ${a-earlier}', 'earlier\n'],
  'nothing of set options, traps or parameters': [
    "set -eux -o pipefail -o posix -- a; trap 'echo t' ERR USR1; getopts a o -a",
    'echo $- $# $OPTIND; trap; [[ -o posix || -o pipefail ]]; echo $?',
    'hB 0 1\n1\n',
  ],
};

onEachBackend((open, { table }) => {
  test.runIf(table === 'proc').each(Object.entries(CARRIED).filter(([, [, , , since = 0]]) => bashVersion >= since))(
    'the next turn gets %s',
    async (_, [first, next, printed]) => {
      const shell = open({ env: ENV });
      await shell.run(first);
      // Twice, since a restored state must itself be saved correctly.
      await shell.run(':');
      expect(await shell.run(next)).toMatchObject({ stdout: printed, stderr: '', diagnostics: [] });
    },
  );

  test.each(['interrupt', 'explicit'])('state carries after a cancel with %s', async (cause) => {
    const shell = open();
    const scope = shell.scope();
    const { turn } = await started(shell, `f() { local b=1; cd /usr; sh -c 'echo ready; exec sleep 30'; }; a=1; f`, {
      scope,
    });
    scope.cancel(cause);
    expect(await turn).toMatchObject({ cause, cwd: '/usr' });
    expect((await shell.run('echo $a ${b-no}')).stdout).toBe(bashVersion >= 4.2 ? '1 no\n' : '1 1\n');
  });

  test('$? is the status of the turn before, in forks and workers too', async () => {
    const shell = open();
    await shell.run('exit 3');
    const [fork, worker] = [shell.fork(), shell.spawn('exit')];
    expect([(await fork.run('echo $?')).stdout, (await worker.wait()).status]).toEqual(['3\n', 3]);
    expect(await shell.run('# exit with $?')).toMatchObject({ status: 0 });
    await shell.run('sleep 30', { timeoutMs: 20 });
    expect((await shell.run('echo $? $LINENO; echo $?')).stdout).toBe('130 1\n0\n');
  });

  test('every turn of a rush sees the state of the last', async () => {
    const shell = open();
    const turns = await Promise.all(Array.from({ length: 25 }, () => shell.run('echo $((++n))')));
    expect(turns.map(({ stdout }) => Number(stdout))).toEqual(turns.map((_, index) => index + 1));
  });

  test('a directory that was replaced between turns is entered afresh', async () => {
    const cwd = tempDir();
    const shell = open({ cwd });
    await shell.run('mkdir d; cd d; mv ../d ../old; mkdir ../d; cd "$PWD"');
    mkdirSync(`${cwd}/d/new`);
    expect((await shell.run('ls')).stdout).toBe('new\n');
  });

  test('when the directory is gone, nothing runs and the shell moves up', async () => {
    const cwd = tempDir();
    const shell = open({ cwd });
    await shell.run('mkdir -p a/b; cd a/b; rm -r ../../a; x=1');
    expect(await shell.run('echo ran')).toMatchObject({
      status: 1,
      stdout: '',
      cwd,
      error: expect.stringContaining('a/b is gone'),
    });
    expect((await shell.run('pwd; echo $x')).stdout).toBe(`${cwd}\n1\n`);
  });

  test.each([
    ['echo ran\nif true; then', 2, 'unexpected end of file'],
    ['echo ran\n\nfi\necho', 3, "unexpected token `fi'"],
    ['echo ran\necho "open', 2, 'unexpected EOF'],
    ['echo ran\n[[ a b ]]', 2, 'conditional binary operator expected'],
    ['echo ran\na=(1 (2))', 2, 'syntax error'],
    ['echo ran\necho \0', 2, 'NUL byte'],
  ])('%j is static, and none of it runs', async (source, line, message) => {
    const shell = open();
    const turn = await shell.run(source);
    expect(turn).toMatchObject({
      kind: 'static',
      status: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
      error: expect.stringContaining(message),
    });
    expect(turn.diagnostics[0]).toMatchObject({ severity: 'error', line, sourceLine: source.split('\n')[line - 1] });
    expect((await shell.run('echo next')).stdout).toBe('next\n');
  });

  test('a turn that takes the EXIT trap from us says that its state is lost', async () => {
    const shell = open();
    expect((await shell.run('x=1; builtin trap : USR1')).diagnostics).toEqual([]);
    expect((await shell.run('x=2; builtin trap : EXIT')).diagnostics).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('replaced the EXIT hook') },
    ]);
    expect((await shell.run('echo $x')).stdout).toBe('1\n');
  });

  test('in a rush of turns, a change after a steady run reaches the very next turn', async () => {
    const shell = open();
    const seen = [];
    for (const change of ['x=1', 'cd /', 'umask 077', 'f() { :; }', 'shopt -s nullglob', 'unset x']) {
      for (let count = 0; count < 8; count++) await shell.run(':');
      await shell.run(change);
      seen.push((await shell.run('echo "${x-}|${PWD%%/?*}|$(umask)|$(type -t f)|" /no*such')).stdout);
    }
    expect(seen.slice(2)).toEqual([
      '1|/|0077|| /no*such\n',
      '1|/|0077|function| /no*such\n',
      '1|/|0077|function|\n',
      '|/|0077|function|\n',
    ]);
    expect(seen.slice(0, 2).map((line) => line.split('|', 2).join('|'))).toEqual(['1|', '1|/']);
  });
});
