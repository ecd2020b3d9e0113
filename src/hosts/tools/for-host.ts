import { HostError } from '../script.ts';
import { createTools, type ToolOptions, type Toolset } from './toolset.ts';

/** For the CLI's hosts, whose user can fix a missing sandbox in two ways. */
export function openTools(options: ToolOptions): Toolset {
  try {
    return createTools(options);
  } catch (error) {
    const { name, message } = error as Error;
    if (name !== 'SandboxError') throw error;
    throw new HostError(1, `${message}. Install bubblewrap, or pass --profile unrestricted`);
  }
}
