import { createHash } from 'node:crypto';

/** Random choices that depend on the seed alone. */
export class Dice {
  private rolls = 0;

  constructor(private readonly seed: number) {}

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  one<const T>(...choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }

  maybe<T>(probability: number, make: () => T): T | undefined {
    return this.chance(probability) ? make() : undefined;
  }

  /** From one to `most`, and more often one. */
  few<T>(most: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.chance(0.5) ? 1 : this.between(1, most) }, (_, index) => make(index));
  }

  private fraction(): number {
    return createHash('sha256').update(`${this.seed} ${this.rolls++}`).digest().readUInt32BE() / 2 ** 32;
  }
}
