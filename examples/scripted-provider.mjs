// A stand-in for a model provider, on loopback. It speaks three wire formats, and its answers come from a script.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const textOf = (content) => (typeof content === 'string' ? content : content.map((part) => part.text).join(''));

/**
 * `read` turns a request into items: `{ user }`, `{ said }`, `{ call }` and `{ answers, result }`.
 * `events` gives the stream of a response, and yields 'midway' once the text is out.
 */
const FORMATS = {
  '/v1/messages': {
    read: ({ messages }) =>
      messages.flatMap(({ role, content }) =>
        content.map((part) => {
          if (part.type === 'tool_use') return { call: part.id };
          if (part.type === 'tool_result') return { answers: part.tool_use_id, result: textOf(part.content) };
          return role === 'user' ? { user: part.text } : { said: part.text };
        }),
      ),
    *events(text, calls, ending) {
      const block = (index, start, delta) => [
        { type: 'content_block_start', index, content_block: start },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ];
      yield {
        type: 'message_start',
        message: {
          id: `m_${randomUUID()}`,
          type: 'message',
          role: 'assistant',
          content: [],
          model: 'scripted',
          usage: { input_tokens: 1, cache_read_input_tokens: 3 },
        },
      };
      if (text) yield* block(0, { type: 'text', text: '' }, { type: 'text_delta', text });
      yield 'midway';
      for (const [index, { id, name, input }] of calls.entries())
        yield* block(
          index + Number(Boolean(text)),
          { type: 'tool_use', id, name, input: {} },
          { type: 'input_json_delta', partial_json: input },
        );
      const delta = {
        stop_reason:
          { cutOff: 'max_tokens', refused: 'refusal' }[ending] ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
      };
      yield* [{ type: 'message_delta', delta, usage: { output_tokens: 1 } }, { type: 'message_stop' }];
    },
  },
  '/v1/responses': {
    read: ({ input }) =>
      input.flatMap(({ type, role, call_id: id, output, content }) => {
        if (type === 'function_call') return { call: id };
        if (type === 'function_call_output') return { answers: id, result: output };
        return { user: { user: textOf(content) }, assistant: { said: textOf(content) } }[role] ?? [];
      }),
    *events(text, calls, ending) {
      const item = (stage, index, fields) => ({
        type: `response.output_item.${stage}`,
        output_index: index,
        item: fields,
      });
      yield { type: 'response.created', response: { id: 'r', created_at: 1, model: 'scripted' } };
      if (text) {
        yield item('added', 0, { type: 'message', id: 'm' });
        yield { type: 'response.output_text.delta', item_id: 'm', delta: text };
        yield item('done', 0, { type: 'message', id: 'm' });
      }
      yield 'midway';
      for (const [index, { id, name, input }] of calls.entries()) {
        const call = { type: 'function_call', id: `fc_${id}`, call_id: id, name };
        yield item('added', index + 1, { ...call, arguments: '' });
        yield item('done', index + 1, { ...call, arguments: input, status: 'completed' });
      }
      const usage = { input_tokens: 4, input_tokens_details: { cached_tokens: 3 }, output_tokens: 1 };
      const reason = { cutOff: 'max_output_tokens', refused: 'content_filter' }[ending];
      if (reason) yield { type: 'response.incomplete', response: { usage, incomplete_details: { reason } } };
      else yield { type: 'response.completed', response: { usage } };
    },
  },
  '/v1/chat/completions': {
    read: ({ messages }) =>
      messages.flatMap(({ role, content, tool_calls: calls = [], tool_call_id: id }) => {
        if (role === 'tool') return { answers: id, result: content };
        if (role !== 'assistant') return role === 'user' ? { user: textOf(content) } : [];
        return [...(content ? [{ said: content }] : []), ...calls.map((call) => ({ call: call.id }))];
      }),
    whole(content, calls) {
      const made = calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } }));
      return {
        choices: [{ message: { content, tool_calls: made }, finish_reason: made.length > 0 ? 'tool_calls' : 'stop' }],
      };
    },
    *events(text, calls, ending) {
      const chunk = (delta, reason = null) => ({ id: 'c', choices: [{ delta, finish_reason: reason }] });
      yield chunk({ role: 'assistant', content: text });
      yield 'midway';
      for (const [index, { id, name, input }] of calls.entries())
        yield chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: input } }] });
      yield chunk(
        {},
        { cutOff: 'length', refused: 'content_filter' }[ending] ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
      );
      const usage = { prompt_tokens: 4, prompt_tokens_details: { cached_tokens: 3 }, completion_tokens: 1 };
      yield { id: 'c', choices: [], usage };
    },
  },
};

/** As real providers insist: each call has one result, before anybody speaks again. */
function faultIn(items) {
  const open = new Set();
  for (const item of items) {
    if (item.call) open.add(item.call);
    else if (!item.answers && open.size > 0) break;
    else if (item.answers && !open.delete(item.answers)) return `${item.answers} answers no open call`;
  }
  return open.size > 0 ? `${[...open]} has no result` : undefined;
}

/**
 * `script` maps a conversation's first prompt to its responses, in order. A response is
 * `{ text, calls: [[name, input]], midway: 'stall' | 'drop', ending: 'cutOff' | 'refused' }` or `{ status, headers, error }`,
 * or a function that gives one. `script` may also be one such function, for every request.
 */
export async function scriptedProvider(script) {
  const requests = [];
  let serial = 0;
  const server = createServer(async (request, response) => {
    const format = FORMATS[request.url];
    const body = await json(request);
    const items = format.read(body);
    const entry = { task: items[0].user, items, body, at: performance.now(), closed: once(response, 'close') };
    const next =
      typeof script === 'function'
        ? script
        : script[entry.task]?.[requests.filter(({ task }) => task === entry.task).length];
    requests.push(entry);
    const fault = faultIn(items) ?? (next ? undefined : 'the script has run out');
    const step = fault ? { status: 400 } : typeof next === 'function' ? await next(entry) : next;
    if (step.status) {
      response.writeHead(step.status, { 'content-type': 'application/json', ...step.headers });
      response.end(
        JSON.stringify({
          type: 'error',
          error: { type: 'refused', message: fault ?? 'scripted refusal', ...step.error },
        }),
      );
      return;
    }
    const calls = (step.calls ?? []).map(([name, input]) => ({
      id: `call_${++serial}`,
      name,
      input: typeof input === 'string' ? input : JSON.stringify(input),
    }));
    if (!body.stream) return void response.end(JSON.stringify(format.whole(step.text ?? '', calls)));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of format.events(step.text ?? '', calls, step.ending)) {
      if (event !== 'midway')
        response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
      else if (step.midway) return void (step.midway === 'drop' && response.socket.end());
    }
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, close };
}
