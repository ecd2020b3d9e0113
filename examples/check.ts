// A harness author's own question: "my agent runs a build beside a dev server. Can pressing Esc once
// ever SIGKILL anything?" The checker answers with the shortest run in which it does.
import { check, type Invariant, type Scenario } from 'turnscope/check';

const agent: Scenario = {
  name: 'a build beside a dev server',
  bounds: '1 worker, 1 exchange with 1 turn, 1 Esc',
  actions: 1,
  setup(host) {
    const shell = host.createShell();
    shell.spawn({ leader: { runsForever: true } });
    shell.run({ scope: shell.scope(), leader: { ignores: ['SIGINT'] } });
    host.anytime(shell.interrupt());
  },
};

const neverSigkill: Invariant = {
  name: 'Esc never needs SIGKILL',
  onCommand: (command) =>
    command.type === 'signal' && command.signals.includes('SIGKILL') && `${command.id} was killed`,
};

const { states, violations } = check({ scenarios: [agent], invariants: [neverSigkill] });
console.log(`${states} states explored`);
for (const { invariant, message, story } of violations) {
  console.log(`Violated: ${invariant}`);
  for (const { happened, consequences } of story) console.log([`  ${happened}`, ...consequences].join('\n    → '));
  console.log(`  But ${message}.`);
}
