import { APICallError, type AssistantModelMessage, type LanguageModel, type ModelMessage, streamText } from 'ai';
import { HostError } from '../script.ts';
import { declaredTools } from '../tools/ai-sdk.ts';
import { KEY_VARIABLES } from '../tools/environment.ts';
import type { ToolDefinition } from '../tools/results.ts';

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
    return (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({
      name: provider,
      baseURL,
      apiKey,
      includeUsage: true,
    })(id);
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

/** `inputTokens` includes the cached ones. */
export interface Usage {
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

export type Response =
  | {
      readonly ok: true;
      readonly message: AssistantModelMessage | undefined;
      readonly calls: Call[];
      readonly ending: 'complete' | 'cutOff' | 'refused';
      readonly usage: Usage;
    }
  | {
      readonly ok: false;
      readonly problem: string;
      readonly kind: 'passing' | 'tooLong' | 'final';
      readonly retryAfterMs: number | null;
    };

interface Request {
  readonly model: LanguageModel;
  readonly system: string;
  readonly messages: ModelMessage[];
  readonly tools: readonly ToolDefinition[];
  readonly signal: AbortSignal;
  onText(text: string): void;
}

const LONGEST_RETRY_MS = 3_600_000;
/** The words and codes of Anthropic, OpenAI, vLLM and llama.cpp. */
const TOO_LONG = /prompt is too long|context[ _](?:length|window|limit|size)|request_too_large/i;
const OUT_OF_CREDIT = /insufficient_quota/;
/** Only the SDK's own refusals of a request are final; a failed connection or a broken stream may pass. */
const REFUSED_LOCALLY = /^AI_(?:Invalid(?:Prompt|Argument)|MissingToolResults|Unsupported)/;
/** Anthropic caches the request up to each such mark. The other providers cache by themselves. */
const CACHE_MARK = { anthropic: { cacheControl: { type: 'ephemeral' } } };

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
  const { name = '' } = Object(error);
  const {
    statusCode = 0,
    isRetryable = true,
    responseHeaders,
    responseBody,
  } = APICallError.isInstance(error) ? error : {};
  // An error inside a stream is a plain object with its code, and has no status.
  const said = `${message} ${responseBody ?? (error instanceof Error ? '' : JSON.stringify(error))}`;
  const advice = responseHeaders?.['x-should-retry'];
  const mayPass = advice ? advice === 'true' : statusCode >= 400 ? isRetryable : !REFUSED_LOCALLY.test(name);
  const isTooLong = statusCode === 413 || (statusCode !== 429 && TOO_LONG.test(said));
  return {
    ok: false,
    problem: statusCode >= 400 ? `the provider answered ${statusCode}: ${message}` : `the request failed: ${message}`,
    kind: isTooLong ? 'tooLong' : mayPass && !OUT_OF_CREDIT.test(said) ? 'passing' : 'final',
    retryAfterMs: retryAfterMs(responseHeaders),
  };
}

/** OpenAI's formats send a refusal in a field of its own, and then end as if all were well. */
function refusalIn(chunk: unknown): string | undefined {
  const { type, delta, choices } = Object(chunk);
  return (type === 'response.refusal.delta' ? delta : choices?.[0]?.delta?.refusal) || undefined;
}

/** One streamed request. It never rejects, and leaves retrying to the agent machine. */
export async function ask({ model, system, messages, tools, signal, onText }: Request): Promise<Response> {
  try {
    const stream = streamText({
      model,
      system: { role: 'system', content: system, providerOptions: CACHE_MARK },
      messages: messages.map((each, index) =>
        index < messages.length - 1 ? each : { ...each, providerOptions: CACHE_MARK },
      ),
      includeRawChunks: true,
      tools: declaredTools(tools),
      abortSignal: signal,
      maxRetries: 0,
      onError: () => {},
      // The transcript is ours, so it must not refer to items that only the provider has.
      providerOptions: { openai: { store: false } },
    });
    const calls: Call[] = [];
    let [complete, refused] = [false, false];
    for await (const part of stream.fullStream) {
      if (part.type === 'error') throw part.error;
      const refusal = part.type === 'raw' ? refusalIn(part.rawValue) : undefined;
      const text = part.type === 'text-delta' ? part.text : refusal;
      refused ||= refusal !== undefined;
      if (text && !signal.aborted) onText(text);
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
    const [reason, { inputTokens = 0, outputTokens = 0, inputTokenDetails }] = [
      await stream.finishReason,
      await stream.usage,
    ];
    const ending = refused || reason === 'content-filter' ? 'refused' : reason === 'length' ? 'cutOff' : 'complete';
    const usage = { inputTokens, cachedTokens: inputTokenDetails.cacheReadTokens ?? 0, outputTokens };
    return { ok: true, message, calls, ending, usage };
  } catch (error) {
    return failure(error);
  }
}
