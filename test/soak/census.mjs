// Asks /proc, not the engine.
import { readdirSync, readFileSync } from 'node:fs';

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

const matching = (test) =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && test(name))
    .map((pid) => `${read(pid, 'stat').replace(/(\) .).*/s, '$1')} ${read(pid, 'cmdline').slice(0, 80)}`);

/** Live processes that have this variable in their environment. */
export const processesMarked = (name) => matching((pid) => read(pid, 'environ').includes(`${name}=`));

/** Live processes whose command line has this text, as a sandbox's has its workspace. */
export const processesNaming = (text) =>
  matching((pid) => Number(pid) !== process.pid && read(pid, 'cmdline').includes(text));

/** Zombies too. */
export const ownChildren = () => matching((pid) => read(pid, 'status').includes(`\nPPid:\t${process.pid}\n`));
