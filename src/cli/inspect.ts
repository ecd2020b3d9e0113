import { type Command, Option } from 'commander';
import { say } from '../hosts/render.ts';
import type { Shell } from '../index.ts';

interface InspectFlags {
  html?: string;
  format?: 'svg' | 'mermaid';
  chart: string;
}

export const inspectOption = (): Option => new Option('--inspect', 'serve the live inspector, and print its URL');

/** Runs a host, which reports each shell that it makes. */
export async function withInspector(
  wanted: boolean | undefined,
  host: (onShell?: (shell: Shell) => void) => Promise<number>,
): Promise<number> {
  if (!wanted) return host();
  const inspector = await (await import('../inspect.ts')).inspect();
  return host((shell) => {
    inspector.show(shell);
    say(`inspector at ${inspector.url}`);
  }).finally(() => {
    if (!inspector.isSeen)
      say('the inspector has closed. To look at a run afterwards, add --journal FILE, then run turnscope inspect FILE');
    return inspector.close();
  });
}

export function addInspect(program: Command): void {
  program
    .command('inspect')
    .description('watch the statecharts in a browser, with a journal or without')
    .argument('[file]', 'a journal, which may still be growing')
    .option('--html <out>', 'write one self-contained page instead of serving it; - for stdout')
    .addOption(new Option('--format <name>', 'print one chart').choices(['svg', 'mermaid']).conflicts('html'))
    .option('--chart <name>', 'for --format: session, scope, turn, worker, child, agent or causes', 'turn')
    .addHelpText(
      'after',
      '\nExamples:\n  turnscope inspect run.jsonl --html bug.html\n  turnscope inspect --format svg --chart child',
    )
    .action(async (file: string | undefined, { html, format, chart }: InspectFlags, command: Command) => {
      if (format && file !== undefined) command.error('error: --format prints a machine, and takes no journal');
      const { exportChart, exportPage } = await import('../inspector/export.ts');
      if (format) process.stdout.write(exportChart(chart, format));
      else if (html !== undefined) exportPage(html, file);
      else say(`inspector at ${(await (await import('../inspect.ts')).inspect(file)).url} (Ctrl-C ends it)`);
    });
}
