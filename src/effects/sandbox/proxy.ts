import { lookup } from 'node:dns';
import { once } from 'node:events';
import type { Server as Listener, LookupFunction } from 'node:net';
import { runtime } from '../backends/runtime.ts';
import { admitsHost, PROXY_PORT } from '../grants/hosts.ts';
import type { Door } from './door.ts';
import { sandboxError } from './tools.ts';

const OF_THIS_MACHINE = /^(?:(?:::ffff:)?(?:127|0|169\.254)\.|::1?$|fe80:)/i;

/** A socket stays in the namespace that it was made in. So another Node makes it there, hands it over, and ends. */
async function listenInside(door: Door): Promise<Listener> {
  const [nsenter, ...args] = door.unconfined(['net']);
  const source = `const server = process.getBuiltinModule('net').createServer().listen(${PROXY_PORT}, '127.0.0.1', () => process.send('', server, process.exit.bind(process, 0)))`;
  const helper = process
    .getBuiltinModule('node:child_process')
    .spawn(nsenter, [...args, process.execPath, runtime.evaluate, source], {
      env: { ELECTRON_RUN_AS_NODE: '1', LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
  const [, listener] = await Promise.race([once(helper, 'message'), once(helper, 'disconnect')]);
  if (!listener) throw sandboxError('its proxy could not listen');
  return listener;
}

/**
 * The owner of an allowed host name could make it resolve to this machine, so these addresses are checked after the
 * lookup.
 */
const lookupElsewhere: LookupFunction = (name, options, done) =>
  lookup(name, options, (error, found, family) => {
    const addresses = typeof found === 'string' ? [found] : (found ?? []).map(({ address }) => address);
    done(
      addresses.some((address) => OF_THIS_MACHINE.test(address)) ? new Error(`${name} is this machine`) : error,
      found,
      family,
    );
  });

/** The one way out of a sandbox that has a list of hosts. Gives what stops it. */
export async function openProxy(door: Door, hosts: readonly string[]): Promise<() => void> {
  const [{ Server, RequestError }, listener] = await Promise.all([import('proxy-chain'), listenInside(door)]);
  const named = hosts.filter((host) => !host.startsWith('*'));
  const proxy = new Server({
    prepareRequestFunction({ hostname, port }) {
      const name = hostname.replace(/^\[|\]$/g, '');
      if (!admitsHost(hosts, name, port))
        throw new RequestError(`The sandbox does not allow the host ${name}:${port}\n`, 403);
      return admitsHost(named, name, port) ? {} : { dnsLookup: lookupElsewhere as typeof lookup };
    },
  });
  listener.on('connection', (socket) => proxy.server.emit('connection', socket.unref())).unref();
  return () => {
    listener.close();
    proxy.closeConnections();
  };
}
