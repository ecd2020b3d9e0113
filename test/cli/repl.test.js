import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CLI, cli } from '../support/hosts.js';
import { expectCleanJournal } from '../support/journals.js';
import { isAlive, isLinux, pidsIn, SLEEPER, tempDir } from '../support/shells.js';
import { terminal } from '../support/terminal.js';
import { hasTmux } from '../support/tools.js';

const DEAF = `sh -c 'trap "" INT QUIT TERM; echo pid $$ ready; exec sleep 30'`;
const READY = /pid \d+ ready/;

/** A REPL in a real terminal, started from a shell that reports its exit status. */
async function repl(language, { flags = '', env, config, home = tempDir(), greeting = '' } = {}) {
  if (config) {
    mkdirSync(`${home}/.config/turnscope`, { recursive: true });
    writeFileSync(`${home}/.config/turnscope/config.mjs`, config);
  }
  const screen = await terminal({ HOME: home, XDG_CONFIG_HOME: '', XDG_STATE_HOME: '', NO_COLOR: '', ...env });
  const mark = language === 'ral' ? 'ral>' : '\\$';
  const atPrompt = (before = '') => screen.until(new RegExp(`${before}[^\\n]* ${mark}$`));
  screen.type(`cd; clear; "${process.execPath}" "${CLI}" --lang ${language} ${flags}; echo "left with $?"`);
  await screen.until(new RegExp(`^${greeting}~ ${mark}$`));
  return {
    ...screen,
    home,
    atPrompt,
    /** Types a line, and waits for `printed` and then a fresh prompt. */
    async enter(line, printed = '') {
      screen.press('C-l');
      await screen.until(new RegExp(`^[^\\n]* ${mark}$`));
      screen.type(line);
      await atPrompt(`${printed}[^]*\\n`);
    },
    pids: () =>
      pidsIn(
        screen
          .screen()
          .match(/pid \d+ ready/g)
          ?.join() ?? '',
      ),
  };
}

describe.runIf(hasTmux && isLinux).each(['bash', 'ral'])('the REPL in %s', (language) => {
  const isRal = language === 'ral';

  test('the prompt shows the directory, a failed status and the count of workers', async () => {
    const screen = await repl(language);
    await screen.enter('cd /usr', '');
    await screen.enter(`sh -c 'printf partial; exit 3'`, 'partial');
    expect(screen.screen()).toMatch(/\n\/usr \[3\] \S+$/);
    await screen.enter('sleep 30 &');
    expect(screen.screen()).toMatch(/\[w\d+\] running .*\n\/usr \(1 worker\) \S+$/);
    await screen.enter(':help', ':workers[^]*Ctrl-Z');
  });

  test('unfinished input continues, and a paste runs as one turn after Enter', async () => {
    const screen = await repl(language);
    screen.type(isRal ? 'for [1, 2] { |n|' : 'for n in 1 2; do');
    await screen.until(/\n>$/);
    screen.type(isRal ? 'echo "n$n" }' : 'cat <<E; done\rn$n\rE');
    await screen.atPrompt('n1\nn2\n');

    screen.tmux('set-buffer', 'touch pasted\necho a\techo b\n');
    screen.tmux('paste-buffer', '-p');
    await screen.until(/touch pasted\n> echo a\s+echo b\n>$/);
    expect(existsSync(`${screen.home}/pasted`)).toBe(false);
    screen.press('Enter');
    await screen.atPrompt('\na echo b\n');
  });

  test('history is saved privately, and searched by the next session', async () => {
    const first = await repl(language);
    await first.enter('echo needle', 'needle');
    await first.enter(' echo secret');
    await first.enter('echo hay');
    const second = await repl(language, { home: first.home });
    second.press('Up');
    await second.until(/echo hay$/);
    second.press('C-u', 'C-r', 'n', 'e', 'e');
    await second.until(/\(search 'nee'\) echo needle$/);
    second.press('Enter');
    await second.atPrompt('echo needle\nneedle\n');
    const file = `${first.home}/.local/state/turnscope/history-${language}.jsonl`;
    expect([statSync(file).mode & 0o777, readFileSync(file, 'utf8').includes('secret')]).toEqual([0o600, false]);
  });

  test('Tab completes commands, paths and bindings', async () => {
    const screen = await repl(language);
    writeFileSync(`${screen.home}/notes $(x).txt`, 'inside\n');
    await screen.enter(isRal ? 'let unusual = 7' : 'unusual=7');
    screen.tmux('send-keys', '-l', 'mkfif\t');
    await screen.until(/mkfifo$/);
    screen.press('C-u');
    await screen.enter('echo $unus\t', '\n7');
    await screen.enter(isRal ? "cat 'not\t" : 'cat not\t', '\ninside');
  });

  test('a program owns the terminal, follows a resize, and cannot leave it broken', async () => {
    const screen = await repl(language);
    screen.type(`sh -c 'echo name:; read x </dev/tty; echo "hi $x"; stty size' | cat`);
    await screen.until(/\nname:$/);
    screen.tmux('resize-window', '-x', '150', '-y', '40');
    await expect.poll(() => screen.tmux('display', '-p', '#{pane_width}')).toBe('150\n');
    screen.type('you');
    await screen.atPrompt('hi you\n40 150\n');
    await screen.enter(`sh -c 'stty -g >before; stty raw -echo; kill -KILL 0'`);
    await screen.enter(`sh -c 'stty -g | cmp - before && echo same'`, '\nsame');
  });

  test('Ctrl-C at the prompt drops the line, and never reaches the next turn', async () => {
    const screen = await repl(language);
    screen.tmux('send-keys', '-l', 'touch dropped\x03\x03');
    screen.type('sleep 0.1; echo "ran" on');
    await screen.atPrompt('\nran on\n');
    expect(existsSync(`${screen.home}/dropped`)).toBe(false);
  });

  test('Ctrl-C interrupts the turn, spares workers and names them', async () => {
    const screen = await repl(language);
    await screen.enter(`:spawn ${SLEEPER}`);
    screen.type(`${SLEEPER}; touch later`);
    await screen.until(/\npid \d+ ready$/);
    screen.press('C-c', 'C-c', 'C-c');
    await screen.atPrompt(/Ctrl-\\ kills everything:\n\[w\d+\] running.*\n/.source);
    expect([screen.pids().map(isAlive), existsSync(`${screen.home}/later`)]).toEqual([[false], false]);
    expect(screen.screen()).toMatch(/\[130\] \(1 worker\)/);
  });

  test('a program that handles Ctrl-C hears each press once, and carries on', async () => {
    const screen = await repl(language);
    const program = `let n = 0; process.on("SIGINT", () => console.log("heard", ++n)); process.stdin.once("data", () => process.exit()); console.log("rea" + "dy")`;
    screen.type(`${process.execPath} -e '${program}'; echo later`);
    await screen.until(/ready$/);
    screen.press('C-c');
    await screen.until(/heard 1$/);
    screen.press('Enter');
    await screen.atPrompt('heard 1\n+later\n');
  });

  test.each(['at the prompt', 'in a turn'])('Ctrl-\\ %s kills everything, and exits with 131', async (when) => {
    const screen = await repl(language);
    await screen.enter(`:spawn ${DEAF}`);
    await expect.poll(() => screen.enter(':read').then(screen.screen)).toMatch(READY);
    if (when === 'in a turn') {
      screen.type(DEAF);
      await expect.poll(screen.pids).toHaveLength(2);
    }
    screen.press('C-\\');
    await screen.until('left with 131');
    expect(screen.pids().filter(isAlive)).toEqual([]);
  });

  test.each(['exit 4', 'C-d'])('%s warns once about running work, and then closes', async (how) => {
    const screen = await repl(language);
    await screen.enter(`:spawn ${SLEEPER}`);
    await expect.poll(() => screen.enter(':read').then(screen.screen)).toMatch(READY);
    const leave = () => (how === 'C-d' ? screen.press(how) : screen.type(how));
    leave();
    await screen.atPrompt('work is still running[^]*');
    expect(screen.pids().map(isAlive)).toEqual([true]);
    leave();
    await screen.until(`left with ${how === 'C-d' ? 0 : 4}`);
    expect(screen.pids().map(isAlive)).toEqual([false]);
  });

  test.each([
    ['SIGTERM', 143],
    ['SIGHUP', 129],
  ])('%s closes gracefully', async (signal, status) => {
    const screen = await repl(language);
    await screen.enter(`:spawn sh -c 'trap "touch cleaned; exit" TERM; touch up; while :; do sleep 0.02; done'`);
    await expect.poll(() => existsSync(`${screen.home}/up`)).toBe(true);
    process.kill(screen.hostPid(), signal);
    await screen.until(`left with ${status}`);
    expect(existsSync(`${screen.home}/cleaned`)).toBe(true);
  });

  test('Ctrl-Z makes a pipeline a job, for jobs, bg, fg and disown', async () => {
    const screen = await repl(language, { flags: '--journal journal' });
    screen.type(`sh -c 'echo pid $$ ready; read x; echo "got $x"; exec sleep 30' | cat`);
    await screen.until(/\npid \d+ ready$/);
    const [pid] = screen.pids();
    onTestFinished(() => isAlive(pid) && void process.kill(pid, 'SIGKILL'));
    screen.press('C-z');
    await screen.atPrompt('\\[w\\d+\\] stopped [^]*\\[148\\] \\(1 worker\\)');
    // In the background it reads from the terminal, and is stopped again.
    await screen.enter('bg', isRal ? 'running' : '\\[1\\]\\+ sh .* &');
    await expect.poll(() => screen.enter('jobs').then(screen.screen)).toMatch(/stopped/i);
    screen.type('fg');
    await screen.until(/fg\nsh -c .*$/);
    screen.type('this');
    await screen.until(/got this$/);
    screen.press('C-z');
    await screen.atPrompt('got this[^]*[sS]topped [^]*');
    await screen.enter('disown', 'disowned');
    screen.press('C-d');
    await screen.until('left with 0');
    expect(readFileSync(`/proc/${pid}/stat`, 'latin1')).toMatch(/\) [SR] /);
    await expectCleanJournal(`${screen.home}/journal`);
  });

  test('Ctrl-C ends a job in the foreground', async () => {
    const screen = await repl(language);
    screen.type(SLEEPER);
    await screen.until(/\npid \d+ ready$/);
    screen.press('C-z');
    await screen.atPrompt('stopped[^]*');
    screen.type('fg');
    await screen.until(/fg\nsh -c .*$/);
    await expect.poll(() => readFileSync(`/proc/${screen.pids()[0]}/stat`, 'latin1')).toMatch(/\) S /);
    screen.press('C-c');
    await screen.atPrompt('~ \\[130\\]');
    expect(screen.pids().map(isAlive)).toEqual([false]);
  });

  test('the portable backend says that it has no Ctrl-Z', async () => {
    const screen = await repl(language, { flags: '--backend portable' });
    screen.type(SLEEPER);
    await screen.until(/\npid \d+ ready$/);
    screen.press('C-z');
    await screen.until('the portable backend has no Ctrl-Z');
    screen.press('C-c');
    await screen.atPrompt('\\[130\\]');
  });

  test('workers are listed, read, awaited and cancelled, and their end is announced', async () => {
    const screen = await repl(language);
    await screen.enter(`:spawn sh -c 'echo first; until [ -e go ]; do sleep 0.02; done; echo last; exit 5'`);
    const [, id] = screen.screen().match(/\[(w\d+)\] running/);
    await screen.enter(':spawn sleep 30');
    await screen.enter(':workers', 'running[^]*running');
    await screen.enter(':cancel', '\\] cancelled sleep 30');
    await screen.enter(':read w999', 'there is no worker w999');
    screen.type(`:await ${id}`);
    writeFileSync(`${screen.home}/go`, '');
    await screen.atPrompt(`\nfirst\nlast\n\\[${id}\\] failed \\(5\\).*\n~ \\[5\\]`);
  });

  test("hooks come from the user's folder alone, run in order, and change no status", async () => {
    const config = `export const preExec = ({ source }) => console.log('pre', source);
      export const chpwd = ({ to }) => { console.log('cd', to); throw new Error('oops'); };
      export const postExec = ({ status }) => console.log('post', status);`;
    const screen = await repl(language, { config });
    await screen.enter('cd /usr; test -e none', '\npre cd /usr; test -e none\ncd /usr\npost 1\n[^]*chpwd threw: oops');
    expect(screen.screen()).toMatch(/\/usr \[1\] \S+$/);
    await screen.enter(')');
    expect(screen.screen()).not.toContain('pre');

    const home = tempDir();
    mkdirSync(`${home}/turnscope`);
    writeFileSync(`${home}/turnscope/config.mjs`, config);
    const elsewhere = await repl(language, { home, env: { XDG_CONFIG_HOME: '.' } });
    await elsewhere.enter('echo plain', '\nplain');
    expect(elsewhere.screen()).not.toContain('pre');
  });

  test.runIf(isRal)('values print readably, :type shows a type, and watch spares the line being edited', async () => {
    const screen = await repl(language);
    await screen.enter("[name: 'a b', sizes: [1, 2.0]]", "\n\\[name: 'a b', sizes: \\[1, 2.0\\]\\]");
    await screen.enter(':type map', '\\(a → b\\) → \\[a\\] → \\[b\\]');
    await screen.enter(
      "let h = watch log { sh -c 'until [ -e go ]; do sleep 0.02; done; echo one; echo two; exec sleep 30' }",
    );
    const long = `echo ${'x'.repeat(250)}`;
    screen.tmux('send-keys', '-l', long);
    await screen.until(/x{250}$/);
    writeFileSync(`${screen.home}/go`, '');
    await screen.until(new RegExp(`running.*\\n\\[log\\] one\\n\\[log\\] two\\n~ \\(1 worker\\) ral> ${long}$`));
    screen.press('C-u');
    screen.type('echo spin; let spin = { spin }; spin');
    await screen.until(/\nspin$/);
    screen.press('C-z', 'C-c');
    await screen.atPrompt('\\[130\\] \\(1 worker\\)');
  });

  test('colour respects NO_COLOR', async () => {
    const coloured = async (NO_COLOR) =>
      (await repl(language, { env: { NO_COLOR } })).tmux('capture-pane', '-pe').includes('\x1b[3');
    expect([await coloured(''), await coloured('1')]).toEqual([true, false]);
  });
});

describe.runIf(hasTmux && isLinux)('bash as a daily shell', () => {
  const RC = `case $- in *i*) ;; *) return ;; esac; [ -z "$PS1" ] && return
    alias hi='echo hello'; declare -A seen=([a]=b); HISTFILE=~/.bash_history HISTFILESIZE=5000; set -o noclobber; echo from-rc >&2`;

  test('~/.bashrc is read as by an interactive bash, unless --norc is given', async () => {
    const home = tempDir();
    const history = 'old\n'.repeat(2000);
    writeFileSync(`${home}/.bashrc`, RC);
    writeFileSync(`${home}/.bash_history`, history);
    const screen = await repl('bash', { home, greeting: 'from-rc\n' });
    await screen.enter('hi ${seen[a]} $-', '\nhello b hBC\n?');
    expect(readFileSync(`${home}/.bash_history`, 'utf8')).toBe(history);
    await (await repl('bash', { home, flags: '--norc' })).enter('hi', '\nbash: line 1: hi: command not found');
  });

  test('set options and $? last, and each input is one turn', async () => {
    const screen = await repl('bash', { flags: '--norc --journal journal' });
    await screen.enter('set -uo pipefail');
    await screen.enter('false | true');
    await screen.enter('echo $?; echo $nothing', '\n1\n.*unbound variable');
    await screen.enter('set -x');
    await screen.enter('echo a');
    expect(screen.screen()).toMatch(/echo a\n\+ echo a\na\n~ \$$/);
    expect(readFileSync(`${screen.home}/journal`, 'utf8').match(/turn\.submitted/g)).toHaveLength(5);
  });

  test('job commands work anywhere in a line', async () => {
    const screen = await repl('bash');
    screen.type(`sh -c 'echo pid $$ ready; read x; exit $x'`);
    await screen.until(/\npid \d+ ready$/);
    screen.press('C-z');
    await screen.atPrompt('stopped .*\\(%1\\)\n');
    await screen.enter('sleep 31 &', '\\(%2\\)');
    await screen.enter('sleep 32 &', '\\(%3\\)');
    await screen.enter('true && jobs -l | cat', '\\[1\\]\\+ \\d+ Stopped +sh .*\n\\[2\\]  \\d+ Running +sleep 31 &');
    await screen.enter('kill %2; wait %2; echo "got $?"', 'got 143');
    screen.type('echo a; %1; read -p "$? then " y; echo "said $y"');
    await screen.until(/\na\nsh -c .*$/);
    screen.type('7');
    await screen.until(/7 then$/);
    screen.type('more');
    await screen.atPrompt('said more\n[^]*');
    screen.type('%%');
    await screen.until(/%%\nsleep 32$/);
    await vi.waitFor(async () => {
      screen.press('C-c');
      await screen.atPrompt('failed \\(143\\) sleep 32[^]*');
    });
  });

  test('kill ends a job that is stopped', async () => {
    const screen = await repl('bash');
    screen.type(SLEEPER);
    await screen.until(/\npid \d+ ready$/);
    const [pid] = screen.pids();
    screen.press('C-z');
    await screen.atPrompt('stopped[^]*');
    await screen.enter('kill %1');
    await expect.poll(() => isAlive(pid)).toBe(false);
  });

  test('history and ! recall earlier lines', async () => {
    const screen = await repl('bash');
    await screen.enter('echo one "t wo"');
    await screen.enter(`printf '<%s>!!' !$`, '\n<t wo>!!');
    await screen.enter('!ec three', '\none t wo three');
    await screen.enter('!! four; a=(x); echo ${!a[@]} "hi!"', '\none t wo three four\n0 hi!');
    await screen.enter('!nothing', 'no such entry');
    await screen.enter('history | head -1', '1  echo one "t wo"');
  });

  test('Tab completes inside quotes and after a variable', async () => {
    const screen = await repl('bash');
    mkdirSync(`${screen.home}/my dir`);
    writeFileSync(`${screen.home}/my dir/a$b.txt`, 'inside\n');
    await screen.enter('cd /');
    await screen.enter(`echo "it's"; cat "$HOME/my \t\t`, '\ninside');
    await screen.enter('cat ${HOME}/my\ta\t', '\ninside');
  });

  test('a recalled loop is edited line by line', async () => {
    const screen = await repl('bash');
    await screen.enter('for n in 1 2; do\recho "n$n"\rdone', '\nn1\nn2');
    screen.press('Up', 'Up', 'End', 'x', 'M-Enter', ':', 'Up', 'Up', 'End', 'Left', 'Left', 'Left', 'Left', '0');
    await screen.until(/for n in 1 20; do\n> echo "n\$n"x\n> :\n> done$/);
    screen.press('Enter');
    await screen.atPrompt('> done\nn1x\nn20x\n');
  });
});

test.each([
  ['bash', 'x=1\r\n\r\nif true; then\r\ncat; echo $x\r\nfi\r\nfalse', '1\n', 1],
  ['ral', '\uFEFFlet x = [\n1]\ncat\n$x\nexit 3\necho no', '[1]\n', 3],
  ['bash', 'echo "open', '', 1],
])('piped %s lines run with no prompt or colour', async (language, input, stdout, status) => {
  expect(await cli(['--lang', language], { input, env: { XDG_CONFIG_HOME: '/nowhere' } }).ended).toMatchObject({
    stdout,
    status,
  });
});

test('an unknown command is refused', async () => {
  expect(await cli(['rnu']).ended).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("unknown command 'rnu'"),
  });
});
