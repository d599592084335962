/**
 * The promise that a handler gets for a step or wait. It notices when it is first awaited or chained, because a failure
 * that the handler has not looked at cannot have been caught. `await` calls the `then` of a subclass of Promise.
 */
export class Answer<Value = unknown> extends Promise<Value> {
  #isAwaited = false
  #onAwaited: (() => void) | undefined

  static override get [Symbol.species](): PromiseConstructor {
    return Promise
  }

  constructor(executor: (resolve: (value: Value) => void, reject: (error: unknown) => void) => void) {
    super(executor)
    // A handler may await this later, or not at all, and a rejection that nobody handles would end the process.
    super.then(undefined, () => {})
  }

  /** Calls `action` as soon as this is awaited, which may be at once. */
  onceAwaited(action: () => void): void {
    if (this.#isAwaited) action()
    else this.#onAwaited = action
  }

  // biome-ignore lint/suspicious/noThenProperty: this is a real promise
  override then<Fulfilled = Value, Rejected = never>(
    onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    if (!this.#isAwaited) this.#onAwaited?.()
    this.#isAwaited = true
    return super.then(onFulfilled, onRejected)
  }
}
