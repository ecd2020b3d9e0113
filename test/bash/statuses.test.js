import { expect, test } from 'vitest';
import { open } from '../support/shells.js';

// Only bash 3.2 gets these wrong by itself.
test.each([
  ['set -eu; echo $nope', 'fails'],
  ['set -euo pipefail\nf() { echo "$nope"; }\nf\necho after\n', 'fails'],
  ['set -e; . ./missing', 'fails'],
  ['set -eu; eval :; cat <<E\n$nope\nE\necho after', 'fails'],
  ['exec no-such-program', 'fails'],
  [['no-such-program'], 'fails'],
  ['set -eu; echo fine', 'succeeds'],
  ['set -eu; for x in; do :; done; cat <<E\nE', 'succeeds'],
  ['set -eu; f() { exit 0; }; f\necho after', 'succeeds'],
  ['set -eu; quit=exit; $quit 0\necho after', 'succeeds'],
  ["set -eu; trap 'exit 0' USR1; kill -USR1 $$\necho after", 'succeeds'],
  ['set -eu; exec 2>&1', 'succeeds'],
])('our EXIT trap does not change whether %j %s', async (source, outcome) => {
  expect((await open().run(source)).status === 0 ? 'succeeds' : 'fails').toBe(outcome);
});
