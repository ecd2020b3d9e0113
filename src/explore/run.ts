import { setImmediate as tick } from 'node:timers/promises';
import type { Choice } from './choices.ts';
import { watched } from './guard.ts';
import { Simulated, type World } from './world.ts';

export type Harness = (world: World) => unknown;

/** Given the labels of what may happen at a step, oldest first, it gives the index of one. It may throw. */
export type Chooser = (labels: readonly string[], step: number) => number;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** One run of a harness, under one schedule. */
export class Run {
  readonly world = new Simulated((message) => this.fail(message));
  /** At each step while the harness ran, what could have happened, and the index of what did. */
  readonly offered: string[][] = [];
  readonly taken: number[] = [];
  failure: string | undefined;
  /** The step at which each label on offer was first seen. */
  #ages = new Map<string, number>();
  #returned = false;

  readonly fail = (message: string): void => {
    this.failure ??= message;
  };

  /** What is left to happen when the harness returns still does, in one order, since it may end in a rejection. */
  async perform(harness: Harness, choose: Chooser, maxSteps: number): Promise<void> {
    const { world } = this;
    this.#attempt(async () => {
      await harness(world);
      this.#returned = true;
    });
    for (let step = 0; ; step++) {
      do await tick();
      while (!this.failure && watched(this.fail, () => world.report()));
      if (this.failure || (this.#returned && step >= maxSteps)) break;
      const choices = this.#oldestFirst(world.choices(), step);
      if (step >= maxSteps) this.fail(`the harness never returns: it was still running after ${maxSteps} steps`);
      else if (choices.length > 0) this.#attempt(() => this.#take(choices, choose));
      else if (world.comeToRest()) continue;
      else if (this.#returned) break;
      else this.fail(`the harness never returns: nothing more can happen${this.#stillRunning()}`);
    }
    world.dispose();
  }

  #attempt(work: () => unknown): void {
    watched(this.fail, async () => work()).catch((error: unknown) => this.fail(messageOf(error)));
  }

  #take(choices: readonly Choice[], choose: Chooser): void {
    const labels = choices.map(({ label }) => label);
    const index = this.#returned ? 0 : choose(labels, this.taken.length);
    if (!this.#returned) {
      this.offered.push(labels);
      this.taken.push(index);
    }
    const { label, take } = choices[index] as Choice;
    this.#ages.delete(label);
    this.world.happenings.push(label);
    take();
  }

  /** So that a schedule which always takes the first is fair: a loop in the harness cannot put off what would end it. */
  #oldestFirst(choices: Choice[], step: number): Choice[] {
    const ages = new Map(choices.map(({ label }) => [label, this.#ages.get(label) ?? step]));
    this.#ages = ages;
    return choices.sort((a, b) => (ages.get(a.label) as number) - (ages.get(b.label) as number));
  }

  #stillRunning(): string {
    const running = this.world.running().map((source) => JSON.stringify(source));
    return running.length > 0 ? `, and ${running.join(', ')} is still running` : '';
  }
}
