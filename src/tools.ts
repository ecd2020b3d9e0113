export { type ConnectOptions, connectTools, type RemoteTools } from './hosts/remote/connect.ts';
export { type AiSdkTool, aiSdkTools } from './hosts/tools/ai-sdk.ts';
export { clean as cleanOutput } from './hosts/tools/clean.ts';
export type { CallOptions } from './hosts/tools/commands.ts';
export { unattendedEnvironment } from './hosts/tools/environment.ts';
export type { ToolData, ToolDefinition, ToolResult } from './hosts/tools/results.ts';
export { createTools, type ToolOptions, type Toolset } from './hosts/tools/toolset.ts';
