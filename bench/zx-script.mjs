// What the `startup` benchmark runs with zx's own CLI.
import { $ } from 'zx';

await $`true`;
