import { APICallError, type AssistantModelMessage, type LanguageModel, type ModelMessage, streamText } from 'ai';
import { HostError } from '../script.ts';
import { declaredTools } from '../tools/ai-sdk.ts';
import type { ToolDefinition } from '../tools/definitions.ts';
import { KEY_VARIABLES } from '../tools/environment.ts';

/** Each provider's client is loaded only if it is used. */
export async function modelFor(spec: string, baseURL: string | undefined): Promise<LanguageModel> {
  const [, provider = '', id = ''] = /^([^/]+)\/(.+)$/.exec(spec) ?? [];
  if (!Object.hasOwn(KEY_VARIABLES, provider))
    throw new HostError(2, `--model must be anthropic/ID, openai/ID or openai-compatible/ID, but it is '${spec}'`);
  if (baseURL !== undefined && !/^https?:$/.test(URL.parse(baseURL)?.protocol ?? ''))
    throw new HostError(2, `--base-url must be an http or https URL, but it is '${baseURL}'`);
  const variable = KEY_VARIABLES[provider as keyof typeof KEY_VARIABLES];
  const apiKey = process.env[variable]?.trim() || undefined;
  // The SDK's notes about settings are for a developer, and would go to stdout.
  Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
  if (provider === 'openai-compatible') {
    if (!baseURL) throw new HostError(2, 'openai-compatible needs --base-url, such as http://127.0.0.1:8080/v1');
    return (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({ name: provider, baseURL, apiKey })(id);
  }
  if (!apiKey) throw new HostError(1, `${variable} is not set, and ${spec} needs it`);
  if (provider === 'openai') return (await import('@ai-sdk/openai')).createOpenAI({ apiKey, baseURL })(id);
  return (await import('@ai-sdk/anthropic')).createAnthropic({ apiKey, baseURL })(id);
}

export interface Call {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  /** Its arguments were not JSON. */
  readonly malformed: boolean;
}

export type Response =
  | { readonly ok: true; readonly message: AssistantModelMessage | undefined; readonly calls: Call[] }
  | { readonly ok: false; readonly problem: string; readonly retryable: boolean; readonly retryAfterMs: number | null };

interface Request {
  readonly model: LanguageModel;
  readonly system: string;
  readonly messages: ModelMessage[];
  readonly tools: readonly ToolDefinition[];
  readonly signal: AbortSignal;
  onText(text: string): void;
}

const LONGEST_RETRY_MS = 3_600_000;

function retryAfterMs(headers: Record<string, string> = {}): number | null {
  const [ms, after = ''] = [headers['retry-after-ms'], headers['retry-after']];
  const delay = [Number.parseFloat(ms ?? ''), Number(after || Number.NaN) * 1000, Date.parse(after) - Date.now()].find(
    Number.isFinite,
  );
  return delay === undefined ? null : Math.min(Math.max(delay, 0), LONGEST_RETRY_MS);
}

function failure(error: unknown): Response {
  const message = String((error as Error | undefined)?.message ?? JSON.stringify(error))
    .replace(/\s+/g, ' ')
    .slice(0, 300);
  const { statusCode = 0, isRetryable = true, responseHeaders } = APICallError.isInstance(error) ? error : {};
  if (statusCode >= 400) {
    return {
      ok: false,
      problem: `the provider answered ${statusCode}: ${message}`,
      retryable: isRetryable,
      retryAfterMs: retryAfterMs(responseHeaders),
    };
  }
  // The connection failed, or the stream broke off. Only the SDK's own refusals of a request are final.
  const refusedLocally = /^AI_(?:Invalid(?:Prompt|Argument)|MissingToolResults|Unsupported)/.test(
    (error as Error | undefined)?.name ?? '',
  );
  return { ok: false, problem: `the request failed: ${message}`, retryable: !refusedLocally, retryAfterMs: null };
}

/** One streamed request. It never rejects, and leaves retrying to the agent machine. */
export async function ask({ model, system, messages, tools, signal, onText }: Request): Promise<Response> {
  try {
    const stream = streamText({
      model,
      system,
      messages,
      tools: declaredTools(tools),
      abortSignal: signal,
      maxRetries: 0,
      onError: () => {},
      // The transcript is ours, so it must not refer to items that only the provider has.
      providerOptions: { openai: { store: false } },
    });
    const calls: Call[] = [];
    let complete = false;
    for await (const part of stream.fullStream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'text-delta' && !signal.aborted) onText(part.text);
      else if (part.type === 'finish')
        complete =
          part.finishReason !== 'error' && (part.finishReason !== 'other' || part.rawFinishReason !== undefined);
      else if (part.type === 'tool-call')
        calls.push({
          id: part.toolCallId,
          name: part.toolName,
          input: part.input,
          malformed: typeof part.input === 'string',
        });
    }
    if (!complete) throw new Error('the response broke off before its end');
    const message = (await stream.response).messages.find((each) => each.role === 'assistant');
    // Providers refuse a transcript in which a call's input is not an object.
    for (const part of Array.isArray(message?.content) ? message.content : []) {
      if (part.type === 'tool-call' && (Object(part.input) !== part.input || Array.isArray(part.input)))
        part.input = {};
    }
    return { ok: true, message, calls };
  } catch (error) {
    return failure(error);
  }
}
