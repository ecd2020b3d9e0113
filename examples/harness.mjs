// A harness with a bug, for `turnscope check examples/harness.mjs`. To mend it, write `shell.fork({ scope: exchange })`.
import assert from 'node:assert/strict';

async function answer(shell, askModel) {
  const exchange = shell.scope();
  await askModel();
  const subAgent = shell.fork();
  return subAgent.run('make').finally(() => exchange.cancel());
}

export default async (world) => {
  world.program('make', { runsForever: true });
  const shell = world.createShell();
  void answer(shell, () => world.pause('the model'));
  world.anytime('Esc', () => shell.interrupt());
  await world.settle();
  assert.equal(world.running().length, 0, 'something survived Esc');
};
