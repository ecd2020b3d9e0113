// `npm run bench [-- NAME...]`. Each benchmark gets a fresh process, in which it runs beside its peers.
import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';
import agent from './agent.mjs';
import bash from './bash.mjs';
import behaviour from './behaviour.mjs';
import cancel from './cancel.mjs';
import growth from './growth.mjs';
import inspector from './inspector.mjs';
import mix from './mix.mjs';
import ral from './ral.mjs';
import startup from './startup.mjs';
import terminal from './terminal.mjs';

const benchmarks = {
  ...behaviour,
  ...mix,
  ...bash,
  ...terminal,
  ...cancel,
  ...startup,
  ...growth,
  ...ral,
  ...agent,
  ...inspector,
};
const names = process.argv.slice(2);
const unknown = names.find((name) => !Object.hasOwn(benchmarks, name));

if (unknown) {
  console.error(`no benchmark '${unknown}'; there are ${Object.keys(benchmarks).join(', ')}`);
  process.exitCode = 2;
} else if (names.length === 1) {
  await benchmarks[names[0]]();
  console.log(`  peak memory of the host, peers included: ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB`);
} else {
  console.log(`${availableParallelism()} x ${cpus()[0].model}, ${process.platform}, Node ${process.versions.node}`);
  for (const name of names.length > 0 ? names : Object.keys(benchmarks)) {
    execFileSync(process.execPath, [process.argv[1], name], { stdio: 'inherit' });
  }
}
