// `npm install && npm test` here, on Node 22.19 or later. A scripted model drives each real package.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { agent } from '@agentclientprotocol/sdk';
import { Usage } from '@openai/agents';
import { createShell } from 'turnscope';
import { unattendedEnvironment } from 'turnscope/tools';
import { scriptedProvider } from '../scripted-provider.mjs';
import { clientWithTerminals } from './acp.mjs';

const timeoutMs = 1000;
const HANG = `sh -c 'echo $$ > pid; exec sleep 30' & wait`;
const COMMANDS = ['kept=state', 'echo "$kept-carries"', 'echo begun-$((1 + 1)); sleep 30', HANG];

async function openShell(context) {
  const cwd = await mkdtemp(`${tmpdir()}/turn-integration-`);
  const shell = createShell({ cwd, env: unattendedEnvironment() });
  context.after(() => shell.close().then(() => rm(cwd, { recursive: true })));
  return shell;
}

async function pidOfHang(shell) {
  for (let tries = 0; tries < 1000; tries++, await sleep(10)) {
    try {
      const pid = Number(readFileSync(`${shell.cwd}/pid`, 'utf8'));
      if (pid > 1) return pid;
    } catch {}
  }
  throw new Error('the last command never started');
}

/** Each gives what `ask` needs to reach a model that makes the calls in order, and all that the model has been told. */
const overHttp = (tool, more) => async (context) => {
  const server = await scriptedProvider({ go: COMMANDS.map((command) => ({ calls: [[tool, { command, ...more }]] })) });
  context.after(server.close);
  return { baseURL: new URL(server.url).origin, told: () => server.requests.at(-1).items.map(({ result }) => result) };
};

function inProcess() {
  let [step, input] = [0, []];
  async function getResponse(request) {
    ({ input } = request);
    const action = { commands: [COMMANDS[step]], timeoutMs };
    return {
      usage: new Usage(),
      output: [{ type: 'shell_call', callId: `call_${step++}`, status: 'completed', action }],
    };
  }
  return { model: { getResponse }, told: () => input.map(({ output }) => output) };
}

const MODELS = {
  pi: overHttp('bash', { timeout: timeoutMs / 1000 }),
  anthropic: overHttp('bash'),
  deepagents: overHttp('execute'),
  'openai-agents': inProcess,
};

for (const [name, modelFor] of Object.entries(MODELS)) {
  test(`${name}: state, a timeout with its output, and a cancel that leaves nothing`, async (context) => {
    const { ask } = await import(`./${name}.mjs`);
    const [shell, { told, ...model }, esc] = [await openShell(context), await modelFor(context), new AbortController()];
    const asking = ask({ shell, ...model, prompt: 'go', signal: esc.signal, timeoutMs }).catch((error) => {
      if (!esc.signal.aborted) throw error;
    });
    const pid = await Promise.race([pidOfHang(shell), asking]);
    assert.ok(pid, 'the agent stopped early');
    esc.abort();
    await asking;
    assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
    assert.match(JSON.stringify(told()), /state-carries.*begun-2.*time/s);
  });
}

test("acp: the shell's state, an exit beside a server, and a kill that keeps the output", async (context) => {
  const shell = await openShell(context);
  await shell.run('export KEPT=state');
  await agent({ name: 'scripted' }).connectWith(clientWithTerminals(shell), async (editor) => {
    const ask = (method, params) => editor.request(`terminal/${method}`, { sessionId: 's', ...params });
    const server = await ask('create', { command: 'sh', args: ['-c', 'sleep 30 & echo $KEPT; exit 3'] });
    assert.deepEqual(
      [(await ask('wait_for_exit', server)).exitCode, (await ask('output', server)).output],
      [3, 'state\n'],
    );
    await ask('release', server);
    const hang = await ask('create', { command: `echo begun; ${HANG}` });
    const pid = await pidOfHang(shell);
    await ask('kill', hang);
    assert.throws(() => process.kill(pid, 0), { code: 'ESRCH' });
    assert.deepEqual([(await ask('output', hang)).output, shell.workers()], ['begun\n', []]);
  });
});
