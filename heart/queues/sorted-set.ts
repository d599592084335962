import type { SetHead } from '../records/queue-state.ts'
import { noteId } from '../transaction/notes.ts'
import { NO_OPERATION, type Operation } from '../transaction/operation.ts'
import type { UnitOfWork } from '../transaction/unit-of-work.ts'

/**
 * A stored set of strings, of any size, from whose front items are taken.
 *
 * The first few items are kept in the note of the set's owner, so a short queue costs no rows of its own. Each further
 * item is a note whose id ends in the item, and the store's index of ids keeps those in order. Changes stay in memory
 * until `save`, so an item that comes and goes within a turn is never written.
 */
export class SortedSet {
  readonly #records: UnitOfWork
  readonly #prefix: string
  readonly #headSize: number
  /** The first items, in order. */
  readonly #items: string[]
  /** `#items` is complete up to this item, and the store may have later ones. `undefined` if it has none. */
  #loadedUpTo: string | undefined
  /** The items that were loaded from notes of their own. */
  readonly #loaded = new Set<string>()
  /** The changes beyond `#loadedUpTo`: whether each item was added, or else removed. */
  readonly #later = new Map<string, boolean>()

  constructor(records: UnitOfWork, name: string, { items, more }: SetHead, headSize: number) {
    this.#records = records
    this.#prefix = noteId('item', `${name}/`)
    this.#headSize = headSize
    this.#items = [...items]
    this.#loadedUpTo = more && (items.at(-1) ?? '')
  }

  /** The first items, as far as they have been loaded. */
  get items(): readonly string[] {
    return this.#items
  }

  get isLoaded(): boolean {
    return this.#loadedUpTo === undefined
  }

  /** Whether an item is among those that have been loaded. */
  has(item: string): boolean {
    return this.#items[this.countBefore(item)] === item
  }

  /** Adds an item that is not in the set. */
  add(item: string): void {
    if (this.#isBeyondLoaded(item)) this.#changeLater(item, true)
    else this.#items.splice(this.countBefore(item), 0, item)
  }

  remove(item: string): void {
    const index = this.countBefore(item)
    if (this.#items[index] === item) this.#items.splice(index, 1)
    else if (this.#isBeyondLoaded(item)) this.#changeLater(item, false)
  }

  /** How many of the loaded items sort before `text`. */
  countBefore(text: string): number {
    let [low, high] = [0, this.#items.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#items[middle] ?? '') < text) low = middle + 1
      else high = middle
    }
    return low
  }

  /** Makes `items` hold the first `count` items, or all if there are fewer. */
  load(count: number): Operation {
    return this.isLoaded || this.#items.length >= count ? NO_OPERATION : this.#load(count)
  }

  /** Writes the changes, and returns the head for the owner to keep. The set must not be used afterwards. */
  save(): SetHead {
    const overflow = this.#items.splice(this.#headSize)
    for (const item of overflow) if (!this.#loaded.delete(item)) this.#later.set(item, true)
    for (const item of this.#loaded) this.#later.set(item, false)
    for (const [item, isAdded] of this.#later) {
      if (isAdded) this.#records.put('notes', { id: this.#prefix + item, value: 0 })
      else this.#records.removeUnread('notes', this.#prefix + item)
    }
    return { items: this.#items, more: overflow.length > 0 || !this.isLoaded || undefined }
  }

  #isBeyondLoaded(item: string): boolean {
    return this.#loadedUpTo !== undefined && item > this.#loadedUpTo
  }

  #changeLater(item: string, isAdded: boolean): void {
    if (this.#later.get(item) === !isAdded) this.#later.delete(item)
    else this.#later.set(item, isAdded)
  }

  *#load(count: number): Operation {
    while (!this.isLoaded && this.#items.length < count) {
      const limit = count - this.#items.length + this.#headSize
      // Items start with a digit, and hold no NUL.
      const order = { column: 'id', from: `${this.#prefix}${this.#loadedUpTo}\u0001`, to: `${this.#prefix}:` }
      const rows = yield* this.#records.findRows('notes', { order, limit })
      const page = rows.map(({ id }) => String(id).slice(this.#prefix.length))
      this.#loadedUpTo = page.length < limit ? undefined : page.at(-1)
      for (const item of page) {
        this.#loaded.add(item)
        this.add(item)
      }
      for (const [item, isAdded] of this.#later) {
        if (this.#isBeyondLoaded(item)) continue
        this.#later.delete(item)
        if (isAdded) this.add(item)
        else this.remove(item)
      }
    }
  }
}
