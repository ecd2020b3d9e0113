export { aiSdkTools } from './hosts/tools/ai-sdk.ts';
export type { CallOptions } from './hosts/tools/commands.ts';
export type { ToolData, ToolDefinition, ToolResult } from './hosts/tools/definitions.ts';
export { createTools, type ToolOptions, type Toolset } from './hosts/tools/toolset.ts';
