/** What the server knows now, which no journal holds. The page asks for it several times a second. */
export interface Pulse {
  /** A name for each journal that has been shown, oldest first. It changes when a file is replaced. */
  readonly journals: readonly string[];
  /** Whether the latest is being written. A file need not say by whom. */
  readonly host: 'live' | 'gone' | 'unknown';
  /** The server is the host itself. */
  readonly isOwn: boolean;
  readonly closing: boolean;
  /** On that journal's clock. */
  readonly now?: number;
  /** By the id of the worker that has each task, or would inherit it. */
  readonly activity?: Readonly<Record<string, readonly { pid: number; name: string; doing: string }[]>>;
}
