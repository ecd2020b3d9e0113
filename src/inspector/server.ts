import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';
import { type Feed, fileFeed, shellFeed, type Watchable } from './feed.ts';
import { renderPage } from './page.ts';

const POLL_MS = 100;
/** How long a viewer has, at close, to fetch the last events. */
const FAREWELL_MS = 300;
/** Enough to hold the header's start time, which tells one journal from the next. */
const IDENTITY_BYTES = 256;
const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', 'x-frame-options': 'DENY' };

/** A read-only server on loopback. Made by `inspect`. */
export class Inspector {
  readonly #token = Buffer.from(`/${randomBytes(24).toString('base64url')}/`);
  readonly #server: Server = createServer((request, response) => this.#respond(request, response));
  readonly #streams = new Set<Promise<void>>();
  #feed: Feed | undefined;
  #title = '';
  #closing = false;
  #port = 0;

  get url(): string {
    return `http://127.0.0.1:${this.#port}${this.#token}`;
  }

  /** @internal */
  async listen(): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.#port = (this.#server.address() as AddressInfo).port;
  }

  /** Shows another shell, or a journal file. Open pages start again with it. */
  show(source: Watchable | string): void {
    const feed = typeof source === 'string' ? fileFeed(source) : shellFeed(source);
    this.#feed?.close();
    this.#feed = feed;
    this.#title = typeof source === 'string' ? basename(source) : `pid ${process.pid}`;
  }

  /** Open pages keep what they have. */
  async close(): Promise<void> {
    this.#closing = true;
    await Promise.race([Promise.all(this.#streams), sleep(FAREWELL_MS, undefined, { ref: false })]);
    this.#server.close().closeAllConnections();
    this.#feed?.close();
    this.#feed = undefined;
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
    const path = url.slice(given.length);
    const feed = this.#feed;
    if (!admitted) start(403).end('Open the whole URL that turnscope printed.\n');
    else if (method !== 'GET') start(405).end('The inspector is read-only.\n');
    else if (path === '') start(200, 'html').end(renderPage(this.#title, feed ? { stream: 'journal' } : null));
    else if (path !== 'journal' || !feed) start(404).end('There is no such page.\n');
    else {
      start(200).flushHeaders();
      const streaming = this.#stream(feed, response)
        .catch(() => void response.destroy())
        .finally(() => this.#streams.delete(streaming));
      this.#streams.add(streaming);
    }
  }

  /** Ends when the journal is replaced, and the page then asks again. */
  async #stream(feed: Feed, response: ServerResponse): Promise<void> {
    let position = 0;
    let identity: Buffer | undefined;
    while (this.#feed === feed && !response.destroyed) {
      if (identity && !identity.equals(feed.read(0, identity.length))) break;
      const bytes = feed.read(position);
      if (bytes.length === 0 && this.#closing) break;
      if (bytes.length === 0) await sleep(POLL_MS);
      else {
        identity ??= bytes.subarray(0, IDENTITY_BYTES);
        position += bytes.length;
        await new Promise((resolve) => response.write(bytes, resolve));
        await nextTick();
      }
    }
    await new Promise((resolve) => (response.destroyed ? resolve(null) : response.end(resolve)));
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
