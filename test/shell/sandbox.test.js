import { execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as httpServer } from 'node:http';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { explain } from '../../src/effects/sandbox/tools.ts';
import { cli, host } from '../support/hosts.js';
import { isAlive, NO_KILL, open, SLEEPER, signalsSent, started, tempDir } from '../support/shells.js';
import { hasSandbox } from '../support/tools.js';

const REPOSITORY =
  'git init -q . && git config user.email a@example.com && git config user.name a && echo a >f && git add f && git commit -qm a';
const SERVER = `${process.execPath} -e 'require("net").createServer((s) => s.end("served")).listen(4567, "127.0.0.1", () => console.log("up"))'`;

/** A made-up home beside a workspace. */
function place(setUp = ':') {
  const base = tempDir();
  const [cwd, home] = ['work', 'home'].map((name) => `${base}/${name}`);
  for (const folder of [cwd, home]) mkdirSync(folder);
  const env = { PATH: process.env.PATH, HOME: home };
  const outside = (source) => execSync(source, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  outside(setUp);
  return { base, cwd, home, env, outside };
}

async function listening(server, ...where) {
  onTestFinished(() => void server.close());
  await once(server.listen(...where), 'listening');
  return server;
}

/** Counts the sleeps of this length from outside, since pids differ in a sandbox. */
const sleeping = (length) =>
  readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'latin1') === `sleep\0${length}\0`;
    } catch {
      return false;
    }
  });

describe.runIf(hasSandbox).each(['native', 'portable'])('the workspace profile on %s', (backend) => {
  const confined = ({ cwd, env }, options) => {
    const shell = open({ backend, profile: 'workspace', cwd, env, ...options });
    return Object.assign(shell, { says: async (source) => (await shell.run(source, { mergeStderr: true })).stdout });
  };

  test("/tmp and /dev/shm last from call to call, and the host's /tmp is readable and unharmed", async () => {
    const here = place('echo original >../note');
    const shell = confined(here);
    const own = `/tmp/own-${process.pid}`;
    await shell.run(`echo a >${own}; echo b >/dev/shm/b; mkdir ${own}.d; cd ${own}.d`);
    const later = tempDir();
    writeFileSync(`${later}/note`, 'later\n');
    expect(await shell.says(`cat ${own} /dev/shm/b ${here.base}/note ${later}/note; pwd`)).toBe(
      `a\nb\noriginal\nlater\n${own}.d\n`,
    );
    const refused = await shell.says(
      `touch ${here.base}/note ${later}/note ~/new /dev/new /dev/turnscope/bash; rm -rf ${later}`,
    );
    expect([refused.match(/Read-only/g).length, existsSync(`${later}/note`), existsSync(own)]).toEqual([
      5,
      true,
      false,
    ]);
  });

  test('ral and its programs see the same files', async () => {
    const shell = confined(place('mkdir ~/.aws; echo fake >~/.aws/credentials'), { language: 'ral' });
    expect(await shell.says('make-dir /tmp/d; cd /tmp/d; echo a > f; cp f g; to-string !{from-string < g}')).toBe(
      'a\n',
    );
    expect((await shell.run('from-string < ~/.aws/credentials')).status).toBe(1);
  });

  test('read-only has a /tmp, and nothing else to write', async () => {
    const shell = confined(place(), { profile: 'read-only' });
    expect(await shell.says(`cat <<E | wc -c\n${'x'.repeat(99_999)}\nE\ntouch a`)).toMatch(/^100000\n.*Read-only/);
  });

  test('it goes on when its temporary folder is removed, or the workspace is made anew', async () => {
    const [here, temporary] = [place(), tempDir()];
    vi.stubEnv('TMPDIR', temporary);
    const shell = confined(here);
    vi.unstubAllEnvs();
    await shell.run('a=1; rm -rf "$TMPDIR"');
    for (const folder of [temporary, here.cwd]) {
      rmSync(folder, { recursive: true });
      mkdirSync(folder);
      expect(await shell.says('touch "$(mktemp)" f; echo $a')).toBe('1\n');
    }
    await shell.close();
    expect([readdirSync(temporary), readdirSync(here.cwd)]).toEqual([[], ['f']]);
  });

  test.each([
    ['a subfolder', 'mkdir pkg', 'pkg'],
    ['a linked worktree', 'git worktree add -q ../tree', '../tree'],
    [
      'a submodule',
      `(mkdir ../sub && cd ../sub && ${REPOSITORY}) && git -c protocol.file.allow=always submodule -q add ../sub`,
      'sub',
    ],
  ])('git commits from %s, and its hooks and configuration stay', async (_, setUp, folder) => {
    const here = place(`${REPOSITORY} && ${setUp}`);
    const shell = confined({ ...here, cwd: `${here.cwd}/${folder}` });
    expect(await shell.says('echo b >g; git add g; git -c user.name=b -c user.email=b@example.com commit -qm b')).toBe(
      '',
    );
    const changes = [
      'git config core.fsmonitor x',
      'touch "$d/hooks/post-commit"',
      'mv "$d/hooks" "$d/old"',
      'mv "$d" "$d.old"',
      'test -f .git && rm .git',
    ];
    for (const change of changes)
      expect((await shell.run(`d=$(git rev-parse --git-common-dir); ${change}`)).status, change).not.toBe(0);
  });

  test('a guarded file stays guarded after the user replaces it, and a new one is set aside', async () => {
    const here = place(REPOSITORY);
    const shell = confined(here);
    const { diagnostics } = await shell.run(
      'echo {} >.mcp.json; mkdir elsewhere; touch elsewhere/tasks.json; ln -s elsewhere .vscode',
    );
    expect(diagnostics.map(({ message }) => /renamed to .*\/(\S+)\./.exec(message)[1])).toEqual([
      '.mcp.json.blocked',
      '.vscode.blocked',
    ]);
    here.outside('git config user.name b; echo mine >.mcp.json');
    expect((await shell.says('echo x >>.git/config; echo x >.mcp.json')).match(/Read-only/g)).toHaveLength(2);
  });

  test('a .git file cannot open another repository for writing', async () => {
    const here = place(`(mkdir ../other && cd ../other && ${REPOSITORY}) && echo "gitdir: ../other/.git" >.git`);
    expect(await confined(here).says('touch ../other/.git/x')).toContain('Read-only');
  });

  test("caches last for the workspace, and show the user's settings without touching them", async () => {
    const here = place('mkdir -p ~/.config/tool; echo mine >~/.config/tool/rc');
    const first = confined(here);
    const packing = `echo '{"name":"a","version":"1.0.0"}' >package.json; npm --offline cache add "$(npm --offline pack --silent)"`;
    expect(await first.run(`${packing} && echo kept >$XDG_CACHE_HOME/f`)).toMatchObject({ status: 0 });
    await first.close();
    expect(
      await confined(here).says('cat $XDG_CACHE_HOME/f $XDG_CONFIG_HOME/tool/rc; touch $XDG_CONFIG_HOME/tool/rc'),
    ).toMatch(/^kept\nmine\n.*Read-only/);
    expect(
      await confined({ ...place(), env: here.env }).says('cat $XDG_CACHE_HOME/f ~/.cache/turnscope/*/*/files/cache/f'),
    ).not.toContain('kept');
    expect(readdirSync(here.home)).toEqual(['.cache', '.config']);
  });

  test("the passwords in Maven's, Gradle's and Cargo's settings are left out, and the rest stays", async () => {
    const here = place(
      [
        'cd; mkdir .m2 .gradle .cargo',
        "echo '<username>kept1</username><password>fake1</password><passphrase><![CDATA[<fake2]]></passphrase>' >.m2/settings.xml",
        "printf 'org.gradle.jvmargs=kept2\\r\\nsigning.password = fake3\\r\\nrepoToken:fake4' >.gradle/gradle.properties",
        `printf '[registry]\\ntoken = "fake5"\\ndefault = "kept3"' >.cargo/config.toml`,
      ].join('\n'),
    );
    const shown = await confined(here).says('cat ~/.m2/* $GRADLE_USER_HOME/gradle.properties $CARGO_HOME/config.toml');
    expect(shown.match(/(?:fake|kept)\d/g)).toEqual(['kept1', 'kept2', 'kept3']);
  });

  test.each([
    ['/tmp', () => '/tmp'],
    ['another folder', tempDir],
  ])("other shells' state and stored output in %s cannot be read, but its own output can", async (_, folder) => {
    const [tmp, secret] = [folder(), `fake${Math.random()}`];
    vi.stubEnv('TMPDIR', tmp);
    const shell = confined(place());
    await shell.run('rm -rf /tmp/turnscope-*');
    const other = open({ backend });
    vi.unstubAllEnvs();
    await other.run(`export MY_TOKEN=${secret}`);
    const waiting = await started(other, 'echo ready; sleep 30');
    writeFileSync(`${other.sharedFolder()}/o1`, secret);
    writeFileSync(`${shell.sharedFolder()}/o1`, 'own output');
    const search = `grep -Rhos -e ${secret} -e 'own output' ${tmp}/turnscope-* ${tmp.replace('/tmp', '/dev/host-tmp')}/turnscope-*`;
    expect(execSync(`grep -Rls ${secret} ${other.sharedFolder()}/..`, { encoding: 'utf8' })).toContain('/state');
    expect(new Set((await shell.says(search)).trim().split('\n'))).toEqual(new Set(['own output']));
    expect(await shell.says(`cat ${shell.sharedFolder()}/o1`)).toBe('own output');
    other.interrupt();
    await waiting.turn;
  });

  test('credentials are out of sight, new ones too, unless they are allowed', async () => {
    const here = place(
      `cd; mkdir .ssh; echo fake1 >.ssh/id; echo Host >.ssh/config; printf 'fund=false\n//r/:_authToken=fake2' >.npmrc`,
    );
    const env = { ...here.env, MY_TOKEN: 'fake3', DB: 'postgres://a:fake4@db', TOKENIZERS_PARALLELISM: 'plain' };
    const reading = 'cat ~/.ssh/* ~/.npmrc ~/.netrc /dev/host-tmp/*/home/.netrc; env; cat /proc/*/environ';
    const shell = confined({ ...here, env });
    await shell.run(':');
    here.outside('echo fake5 >~/.netrc');
    expect([...new Set((await shell.says(reading)).match(/fake\d|Host\n|fund=false|=plain/g))]).toEqual([
      'Host\n',
      'fund=false',
      '=plain',
    ]);
    const allowed = confined({ ...here, env }, { allow: { read: [`${here.home}/.ssh`], env: ['MY_*'] } });
    expect([...new Set((await allowed.says(reading)).match(/fake\d/g))]).toEqual(['fake1', 'fake3']);
  });

  test("the user's sockets and processes are out of reach, but for a socket that is allowed", async () => {
    const here = place();
    const serve = (name) =>
      listening(
        createServer((socket) => socket.end(name)),
        `${here.home}/${name}`,
      );
    await Promise.all(['early', 'allowed'].map(serve));
    const bystander = spawn('sleep', ['30']);
    onTestFinished(() => void bystander.kill());
    const shell = confined(here, { allow: { sockets: [`${here.home}/allowed`] } });
    await shell.run(`kill ${bystander.pid}`);
    await serve('late');
    const connecting = `${process.execPath} -e 'require("net").connect(process.argv[1]).on("error", () => {}).pipe(process.stdout)'`;
    expect([
      await shell.says(`for s in early allowed late; do ${connecting} ~/$s; done`),
      isAlive(bystander.pid),
    ]).toEqual(['allowed', true]);
  });

  test('a command cannot undo the mounts', async () => {
    const here = place('mkdir ~/.ssh; echo fake >~/.ssh/id');
    const undoing = 'umount -l ~/.ssh; mount -o remount,rw /; mount -o remount,rw ~/..; cat ~/.ssh/id; touch ~/new';
    const said = await confined(here).says(`${undoing}; unshare -Urm sh -c '${undoing}'`);
    expect([said.includes('fake'), existsSync(`${here.home}/new`)]).toEqual([false, false]);
  });

  test('with no network, calls share a loopback, and the pids shown are theirs', async () => {
    const shell = confined(place(), { capabilities: { net: false } });
    const server = shell.spawn(`exec ${SERVER}`);
    await server.wait({ until: 'up' });
    expect(await shell.says(`cat </dev/tcp/127.0.0.1/4567; kill ${server.poll().processes[0].pid}`)).toBe('served');
    expect((await server.wait()).status).toBe(143);
    await shell.run('sleep 30 & p=$!');
    expect(await shell.says('[ "$(jobs -p)" = $p ] && kill %1; wait; jobs')).toBe('');
  });

  test('a list of hosts admits those alone', async () => {
    const [allowed, other] = await Promise.all(
      ['127.0.0.2', '127.0.0.3'].map(async (address) => {
        const server = await listening(
          httpServer((_, response) => response.end(address)),
          0,
          address,
        );
        return `${address}:${server.address().port}`;
      }),
    );
    const shell = confined(place(), { capabilities: { net: { hosts: [allowed] } } });
    const fetching = `for h in ${allowed} ${other}; do curl -s $h; curl -sp $h; curl -s --noproxy '*' $h; echo; done`;
    expect(await shell.says(fetching)).toBe(`127.0.0.2127.0.0.2\nThe sandbox does not allow the host ${other}\n\n`);
  });

  test.runIf(process.getuid() === 0)("root can use other users' files", async () => {
    const shell = confined(place('chown 4242 .'));
    expect(await shell.says('touch f; chown 4243 f; stat -c %u f; setpriv --reuid 4244 id -u')).toBe('4243\n4244\n');
  });

  test('state carries, a cancel keeps its order of signals, and leftovers are adopted', async () => {
    const shell = confined(place(), NO_KILL);
    const sent = signalsSent(shell);
    const length = `30.${process.pid}`;
    expect((await shell.run(`mkdir d; cd d; a=1; setsid sleep ${length} &`)).workers).toHaveLength(1);
    const { turn } = await started(shell, `b=2; trap 'sleep 0.1; echo cleaned' INT; ${SLEEPER}; echo later`);
    shell.interrupt();
    expect(await turn).toMatchObject({ cause: 'interrupt', stdout: expect.stringMatching(/ready\ncleaned\n$/) });
    expect([sent, sleeping(length).length, await shell.says('echo $a$b ${PWD##*/}')]).toEqual([
      ['SIGINT'],
      1,
      '12 d\n',
    ]);
    await shell.close();
    expect(sleeping(length)).toEqual([]);
  });

  test('what is disowned outlives the host', async () => {
    const length = `29.${process.pid}`;
    onTestFinished(() => sleeping(length).forEach((pid) => void process.kill(Number(pid))));
    const body = `const shell = turnscope.createShell({ profile: 'workspace', backend: '${backend}', cwd: '${tempDir()}', graceMs: 0 });
      const { workers } = await shell.run('sleep ${length} &');
      await shell.worker(workers[0].id).disown();
      await shell.close();`;
    await host(body).ended;
    await sleep(300);
    expect(sleeping(length)).toHaveLength(1);
  });
});

test.runIf(hasSandbox).each([
  ['bash', 'ls() { touch escaped; }; cd /'],
  ['ral', 'let ls = { touch escaped }; cd /'],
])('in %s, a turn that is confined more than its shell leaves no state', async (language, source) => {
  const shell = open({ language });
  const { cwd } = shell;
  await shell.run(source, { capabilities: { fs: { read: ['/'] } } });
  expect([(await shell.run('ls')).cwd, readdirSync(cwd)]).toEqual([cwd, []]);
});

test.runIf(hasSandbox)('the home folder is a workspace only when it is named', async () => {
  const { home, env } = place();
  const run = (...flags) => cli(['run', '--profile', 'workspace', ...flags, '-c', 'touch f'], { cwd: home, env }).ended;
  expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('--cwd') });
  expect(await run('--cwd', '.')).toMatchObject({ status: 0 });
});

test.each([
  [{ '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1' }, 'AppArmor'],
  [{ '/proc/sys/user/max_user_namespaces': '0' }, 'user.max_user_namespaces'],
  [{ '/.dockerenv': '' }, '--security-opt'],
])('with %j, the missing sandbox is blamed on that', (settings, cause) => {
  expect(explain('bwrap: setting up uid map: Permission denied', (path) => settings[path])).toContain(cause);
});
