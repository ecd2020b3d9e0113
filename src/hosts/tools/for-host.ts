import { HostError } from '../script.ts';
import { createTools, type ToolOptions, type Toolset } from './toolset.ts';

/** For the CLI's hosts, whose user can also do without a sandbox. */
export function openTools(options: ToolOptions): Toolset {
  try {
    return createTools(options);
  } catch (error) {
    const { name, message } = error as Error;
    if (name !== 'SandboxError') throw error;
    throw new HostError(1, `${message}. To run with no sandbox, pass --profile unrestricted`);
  }
}
