export { aiSdkTools } from './hosts/tools/ai-sdk.ts';
export type { ToolDefinition, ToolResult } from './hosts/tools/definitions.ts';
export { type CallOptions, createTools, type ToolOptions, type Toolset } from './hosts/tools/toolset.ts';
