// `npm run bench [-- NAME...]`. Each benchmark gets a fresh process, in which it runs beside its peers.
import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';

const FILES = [
  'behaviour',
  'mix',
  'features',
  'bash',
  'terminal',
  'sandbox',
  'cancel',
  'startup',
  'growth',
  'ral',
  'agent',
  'inspector',
];
const load = async (file) => (await import(`./${file}.mjs`)).default;
const [first, file, only] = process.argv.slice(2);

// The peers fork the host, so each package that it had loaded for another benchmark would slow them.
if (first === '--one') {
  await (await load(file))[only]();
  console.log(`  peak memory of the host, peers included: ${Math.round(process.resourceUsage().maxRSS / 1024)} MiB`);
} else {
  const fileOf = new Map();
  for (const each of FILES) for (const name of Object.keys(await load(each))) fileOf.set(name, each);
  const names = first ? process.argv.slice(2) : [...fileOf.keys()];
  const unknown = names.find((name) => !fileOf.has(name));
  if (unknown) {
    console.error(`no benchmark '${unknown}'; there are ${[...fileOf.keys()].join(', ')}`);
    process.exit(2);
  }
  console.log(`${availableParallelism()} x ${cpus()[0].model}, ${process.platform}, Node ${process.versions.node}`);
  for (const name of names)
    execFileSync(process.execPath, [process.argv[1], '--one', fileOf.get(name), name], { stdio: 'inherit' });
}
