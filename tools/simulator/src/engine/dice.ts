/** Scrambles a whole number into a fraction from 0 up to 1. */
export function fractionOf(input: number): number {
  let bits = Math.imul(input ^ (input >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

/** Random choices that depend on the seed alone. Unlike the harness's, they are cheap enough for every message. */
export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = fractionOf(seed) * 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  /** Nothing, if there are no choices. */
  among<T>(choices: readonly T[]): T | undefined {
    return choices[this.between(0, choices.length - 1)];
  }

  one<const T>(first: T, ...others: readonly T[]): T {
    return this.among([first, ...others]) as T;
  }

  uuid(): string {
    return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => this.between(0, 15).toString(16));
  }

  private fraction(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    return fractionOf(this.state);
  }
}
