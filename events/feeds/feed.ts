import { AsyncLocalStorage } from 'node:async_hooks'

const delivering = new AsyncLocalStorage<object>()

/** Calls an observer on behalf of its feed. */
export function deliver(feed: object, call: () => unknown): unknown {
  return delivering.run(feed, call)
}

/** Whether the caller is this feed's own observer, which would wait for itself if it waited for the feed to drain. */
export function isObserverOf(feed: object): boolean {
  return delivering.getStore() === feed
}
