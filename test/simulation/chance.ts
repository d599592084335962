/** A seeded random number generator. Every random choice in a simulation comes from it, so a seed replays exactly. */
export class Chance {
  #state: number

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x85ebca6b)
  }

  /** SplitMix32, in [0, 1). */
  random(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad)
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97)
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32
  }

  happens(probability: number): boolean {
    return this.random() < probability
  }

  /** A whole number, both bounds included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.random() * (most - least + 1))
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)]
  }

  maybe<Item>(probability: number, item: Item): Item | undefined {
    return this.happens(probability) ? item : undefined
  }
}
