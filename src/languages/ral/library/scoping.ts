import { Call } from '../runtime/code.ts';
import { filesOf } from '../runtime/context.ts';
import { inContext } from '../runtime/streams.ts';
import { scalarText } from '../runtime/text.ts';
import { Failure, isScalar, type RalMap, type Value, wrongKind } from '../runtime/values.ts';
import { nearMiss } from '../syntax/source.ts';
import { type Definitions, define } from './define.ts';

function mapOf(what: string, value: Value, keys?: readonly string[]): RalMap {
  if (!(value instanceof Map)) throw wrongKind(`a map for ${what}`, value);
  const unknown = keys && [...value.keys()].find((key) => !keys.includes(key));
  if (keys && unknown !== undefined)
    throw new Failure(`${what} has no option \`${unknown}\`; it takes ${keys.join(', ')}`, {
      hint: nearMiss(unknown, keys),
    });
  return value;
}

function textOf(what: string, value: Value): string {
  if (typeof value !== 'string') throw wrongKind(`String for ${what}`, value);
  if (value === '' || value.includes('\0')) throw new Failure(`${what} can be neither empty nor hold NUL`);
  return value;
}

function textsOf(what: string, value: Value = []): string[] {
  if (!Array.isArray(value)) throw wrongKind(`a list for ${what}`, value);
  return value.map((item) => textOf(`each of ${what}`, item));
}

function overlay(variables: RalMap): Record<string, string> {
  return Object.fromEntries(
    [...variables].map(([name, value]) => {
      if (!isScalar(value)) throw wrongKind(`a scalar for the variable ${name}`, value);
      const text = scalarText(value);
      if (!/^[^=\0]+$/.test(name) || text.includes('\0'))
        throw new Failure(`the variable '${name}' cannot go in an environment`);
      return [name, text];
    }),
  );
}

export const scoping: Definitions = {
  within: define(
    'a → {b} → b',
    'Runs a block in another directory (dir) or with more variables (env)',
    ({ fiber, capture }, given: Value, body: Value) => {
      const { context } = fiber;
      const options = mapOf('within', given, ['dir', 'env']);
      const [dir, env] = [options.get('dir'), options.get('env')];
      const changes = {
        place: dir === undefined ? context.place : { cwd: filesOf(context).enter(textOf('dir', dir)) },
        env: env === undefined ? context.env : { ...context.env, ...overlay(mapOf('env', env)) },
      };
      return inContext(fiber, changes, new Call(body, [], capture));
    },
  ),
  grant: define(
    'a → {b} → b',
    'Runs a block with less authority: exec, fs (read, write) and net',
    ({ fiber, capture }, given: Value, body: Value) => {
      const options = mapOf('grant', given, ['exec', 'fs', 'net']);
      const [exec, fs, net = true] = [options.get('exec'), options.get('fs'), options.get('net')];
      if (typeof net !== 'boolean') throw wrongKind('Bool for net', net);
      const paths = fs === undefined ? undefined : mapOf('fs', fs, ['read', 'write']);
      const capabilities = {
        net,
        ...(paths && { fs: { read: textsOf('read', paths.get('read')), write: textsOf('write', paths.get('write')) } }),
        ...(exec !== undefined && {
          exec: Object.fromEntries(
            [...mapOf('exec', exec)].map(([name, args]) => [name, textsOf(`exec's ${name}`, args)]),
          ),
        }),
      };
      const { grant, place } = fiber.context;
      return inContext(fiber, { grant: grant.narrow(capabilities, place.cwd) }, new Call(body, [], capture));
    },
  ),
};
