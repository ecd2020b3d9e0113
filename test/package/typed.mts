import { type Cause, createShell } from 'turnscope';
import { check } from 'turnscope/check';
import { inspect } from 'turnscope/inspect';
import { createTools } from 'turnscope/tools';

const shell = createShell({ language: 'ral' });
const turn = await shell.run('echo', { timeoutMs: 1 });
export const cause: Cause | null = turn.cause;

// Each of these would pass if its entry's types had become `any`.
// @ts-expect-error
turn.cause satisfies number;
// @ts-expect-error
check().states satisfies string;
// @ts-expect-error
(await inspect(shell)).url satisfies number;
// @ts-expect-error
(await createTools().call('shell', {})).text satisfies number;
