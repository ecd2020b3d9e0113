/** What `connectTools` and `turnscope mcp` add to MCP, whose own cancel drops the result and whose stdio never times out. */

/** In a call's `_meta`: a name for it, for `STOP`. */
export const CALL_KEY = 'turnscope/call';
/** `{ call }`. Cancels that call, which then answers as usual, once its processes are dead. */
export const STOP = 'turnscope/stop';
/** `{ silenceMs }`. The server answers, and shuts down unless another comes within that long. */
export const HEARTBEAT = 'turnscope/heartbeat';
/** Room for the longest source that a shell takes. */
export const LONGEST_MESSAGE = 80 * 2 ** 20;
