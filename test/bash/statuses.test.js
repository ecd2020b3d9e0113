import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../support/hosts.js';
import { open, tempDir } from '../support/shells.js';

// With an EXIT trap set, bash before 5.2 gets some of these wrong by itself.
test.each([
  ['set -eu; echo $nope', 'fails'],
  ['set -euo pipefail\nf() { echo "$nope"; }\nf\necho after\n', 'fails'],
  ['set -e; . ./missing', 'fails'],
  ['set -eu; eval :; cat <<E\n$nope\nE\necho after', 'fails'],
  ['exec no-such-program', 'fails'],
  [['no-such-program'], 'fails'],
  ['exec 2>&1; dir=/no/such; A=1 exec -a name "$dir/program" x', 'fails'],
  ['main() { exec "$@"; }; main no-such-program', 'fails'],
  ['main() { exec "$@"; }; main', 'succeeds'],
  ['quiet() { exec >/dev/null 2>&1; }; quiet', 'succeeds'],
  ['none=(); exec "${none[@]}"', 'succeeds'],
  ['exec true &', 'succeeds'],
  ['true | exec true', 'succeeds'],
  ['(exec true)', 'succeeds'],
  ['echo exec true', 'succeeds'],
  ['set -eu; echo fine', 'succeeds'],
  ['set -eu; for x in; do :; done; cat <<E\nE', 'succeeds'],
  ['set -eu; f() { exit 0; }; f\necho after', 'succeeds'],
  ['set -eu; quit=exit; $quit 0\necho after', 'succeeds'],
  ["set -eu; trap 'exit 0' USR1; kill -USR1 $$\necho after", 'succeeds'],
  ['set -eu; exec 2>&1', 'succeeds'],
])('our EXIT trap does not change whether %j %s', async (source, outcome) => {
  expect((await open().run(source)).status === 0 ? 'succeeds' : 'fails').toBe(outcome);
});

test('a script file that ends in a failed exec fails', async () => {
  const path = `${tempDir()}/wrapper.sh`;
  writeFileSync(path, 'exec "$@"\n');
  expect((await cli(['run', path, 'no-such-program']).ended).status).toBe(127);
});
