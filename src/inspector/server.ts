import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Feed, fileFeed, shellFeed, type Watchable } from './feed.ts';
import { renderPage } from './page.ts';
import type { Pulse } from './pulse.ts';

/** How long a viewer has, at close, to fetch the last events. */
const FAREWELL_MS = 400;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY' };

/** A read-only server on loopback. Made by `inspect`. */
export class Inspector {
  readonly #token = Buffer.from(`/${randomBytes(24).toString('base64url')}/`);
  readonly #server: Server = createServer((request, response) => this.#respond(request, response));
  readonly #feeds: Feed[] = [];
  #isSeen = false;
  #title = '';
  #closing = false;
  #port = 0;

  get url(): string {
    return `http://127.0.0.1:${this.#port}${this.#token}`;
  }

  /** @internal A page has asked for events. */
  get isSeen(): boolean {
    return this.#isSeen;
  }

  /** @internal */
  async listen(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.#port = (this.#server.address() as AddressInfo).port;
  }

  /** Shows another shell, or a journal file. The earlier ones can still be chosen on the page. */
  show(source: Watchable | string): void {
    this.#feeds.push(typeof source === 'string' ? fileFeed(source) : shellFeed(source));
    this.#title = typeof source === 'string' ? basename(source) : `pid ${process.pid}`;
  }

  /** Open pages keep what they have. */
  async close(): Promise<void> {
    this.#closing = true;
    if (this.#isSeen) await sleep(FAREWELL_MS);
    this.#server.close().closeAllConnections();
    for (const feed of this.#feeds.splice(0)) feed.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #respond({ method, url = '', headers }: IncomingMessage, response: ServerResponse): void {
    const start = (status: number, type = 'plain'): ServerResponse =>
      response.writeHead(status, { ...HEADERS, 'content-type': `text/${type}; charset=utf-8` });
    const given = Buffer.from(url).subarray(0, this.#token.length);
    const admitted =
      [`127.0.0.1:${this.#port}`, `localhost:${this.#port}`].includes(headers.host ?? '') &&
      given.length === this.#token.length &&
      timingSafeEqual(given, this.#token);
    const [path, query] = url.slice(given.length).split('?');
    if (!admitted) start(403).end('Open the whole URL that turnscope printed.\n');
    else if (method !== 'GET') start(405).end('The inspector is read-only.\n');
    else if (path === '')
      start(200, 'html').end(renderPage(this.#title, this.#feeds.length > 0 ? { served: true } : null));
    else {
      try {
        const body =
          path === 'pulse' ? this.#pulse() : path === 'journal' ? this.#piece(new URLSearchParams(query)) : undefined;
        start(body === undefined ? 404 : 200).end(body ?? 'There is no such page.\n');
      } catch (error) {
        start(500).end((error as Error).message);
      }
    }
  }

  #pulse(): string | undefined {
    const latest = this.#feeds.at(-1);
    this.#isSeen = true;
    const journals = this.#feeds.map((feed) => feed.name());
    return latest && JSON.stringify({ ...latest.pulse(), journals, closing: this.#closing } satisfies Pulse);
  }

  #piece(query: URLSearchParams): Buffer | undefined {
    const from = Number(query.get('from'));
    return Number.isSafeInteger(from) && from >= 0
      ? this.#feeds.at(Number(query.get('index') ?? -1))?.read(from)
      : undefined;
  }
}

/**
 * Serves the inspector for a shell, for a journal file, or with neither for the machines alone, until it is closed.
 *
 * @example
 * await using inspector = await inspect(shell);
 * console.error(inspector.url);
 */
export async function inspect(source?: Watchable | string): Promise<Inspector> {
  const inspector = new Inspector();
  if (source !== undefined) inspector.show(source);
  await inspector.listen();
  return inspector;
}
