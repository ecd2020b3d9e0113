import { type Command, InvalidArgumentError } from 'commander';
import type { ToolOptions } from '../tools.ts';
import { parseDuration } from './duration.ts';
import { withInspector } from './inspect.ts';
import { languageOption, parseCount, type ShellFlags, shellOptions, withShellFlags } from './shared.ts';

interface ToolFlags extends ShellFlags {
  yieldAfter?: number;
  timeout?: number;
  keepWorkers?: boolean;
  maxTimeout?: number;
  workerLifetime?: number;
}

interface AgentFlags extends ToolFlags {
  model: string;
  baseUrl?: string;
  prompt?: string;
  resume?: boolean;
  json?: boolean;
  maxSteps: number;
  contextTokens: number;
}

function parseLimit(text: string): number {
  const ms = parseDuration(text);
  if (ms === 0) throw new InvalidArgumentError('Give a time above zero.');
  return ms;
}

const withToolFlags = (command: Command): Command =>
  withShellFlags(command, 'workspace')
    .addOption(languageOption().default('bash'))
    .option(
      '--yield-after <time>',
      'answer within this long; a slower command goes on as a worker (default: 45s)',
      parseLimit,
    )
    .option(
      '--timeout <time>',
      'stop a command after this long, unless the model says otherwise (default: 10m)',
      parseLimit,
    )
    .option(
      '--max-timeout <time>',
      "the longest timeout that the model may ask for (default: a worker's lifetime)",
      parseLimit,
    )
    .option('--keep-workers', 'leave the workers running at the end')
    .option('--worker-lifetime <time>', 'stop a worker after this long, or 0 for never (default: 1h)', parseDuration);

function toolOptions({
  yieldAfter,
  timeout,
  keepWorkers,
  maxTimeout,
  workerLifetime,
  ...flags
}: ToolFlags): ToolOptions {
  return {
    ...shellOptions(flags),
    yieldAfterMs: yieldAfter,
    timeoutMs: timeout,
    keepWorkers,
    maxTimeoutMs: maxTimeout,
    workerLifetimeMs: workerLifetime === 0 ? Infinity : workerLifetime,
  };
}

export function addAgent(program: Command): void {
  withToolFlags(
    program
      .command('agent')
      .description('a coding agent with these shell tools, which Esc really stops')
      .requiredOption('--model <provider/id>', 'anthropic/ID, openai/ID, or openai-compatible/ID with --base-url')
      .option('--base-url <url>', "the provider's API, such as a local server's")
      .option('-p, --prompt <text>', 'answer this, and exit')
      .option('--resume', 'continue the latest conversation in this directory')
      .option('--max-steps <count>', 'the most requests for one prompt', parseCount, 1000)
      .option(
        '--context-tokens <count>',
        "the model's context window; the conversation is compacted before it is full",
        parseCount,
        128_000,
      )
      .option('--json', 'print each event of one prompt as a line of JSON'),
  )
    .addHelpText(
      'after',
      "\nExample:\n  turnscope agent --model openai-compatible/qwen3 --base-url http://127.0.0.1:8080/v1 -p 'run the tests'",
    )
    .action(async (flags: AgentFlags) => {
      const { runAgent } = await import('../hosts/agent/host.ts');
      const { model, baseUrl, prompt, resume = false, json = false, maxSteps, contextTokens } = flags;
      process.exitCode = await withInspector(flags.inspect, (onShell) =>
        runAgent({ model, baseUrl, prompt, resume, json, maxSteps, contextTokens, onShell, tools: toolOptions(flags) }),
      );
    });
}

export function addMcp(program: Command, version: string): void {
  withToolFlags(program.command('mcp').description('serve the shell tools to an MCP client, on stdio'))
    .addHelpText('after', '\nExample:\n  turnscope mcp --profile read-only')
    .action(async (flags: ToolFlags) => {
      const { runMcp } = await import('../hosts/mcp/server.ts');
      process.exitCode = await withInspector(flags.inspect, (onShell) => runMcp(toolOptions(flags), version, onShell));
    });
}
