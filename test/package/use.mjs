import assert from 'node:assert/strict';
import { createShell } from 'turnscope';
import { inspect } from 'turnscope/inspect';
import { createTools } from 'turnscope/tools';

const shell = createShell();
const inspector = await inspect(shell);
assert.match(await (await fetch(inspector.url)).text(), /turnscope inspector/);
assert.equal((await shell.run('x=1; echo hi')).stdout, 'hi\n');
const stop = new AbortController();
const turn = await shell.run('echo $x; sleep 600 | cat', { signal: stop.signal, onOutput: () => stop.abort() });
assert.deepEqual([turn.stdout, turn.cause], ['1\n', 'explicit']);

const tools = createTools({ profile: 'unrestricted', language: 'ral' });
assert.equal((await tools.call('shell', { command: 'echo a | cat' })).text, 'a\n[exit status 0]');
await Promise.all([shell.close(), tools.close(), inspector.close()]);
console.log(`${shell.backend} works`);
