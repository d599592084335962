import { AsyncLocalStorage } from 'node:async_hooks'
import type { Client } from '../client/client.ts'
import type { HeartEvent } from '../contract/events.ts'
import { inCleanContext } from '../runtime/clean-context.ts'
import type { Logger } from '../runtime/logger.ts'
import type { Gap } from './log-reader.ts'

const delivering = new AsyncLocalStorage<object>()

/** Calls an observer, and records which feed is calling it, for `isObserverOf`. */
export function deliver(feed: object, call: () => unknown): unknown {
  return inCleanContext(() => delivering.run(feed, call))
}

/**
 * Whether the calling code is inside this feed's observer.
 * If so, the feed's `stop` must not wait for the observer to finish, because the observer may be awaiting that `stop`.
 */
export function isObserverOf(feed: object): boolean {
  return delivering.getStore() === feed
}

/** Delivers events to one observer. */
export interface Feed {
  /** Resolves once the feed is subscribed, so that no later event is missed. */
  start(client: Client, logger: Logger): Promise<void>
  /** Resolves once the events that were waiting have been delivered. */
  stop(): Promise<void>
}

export interface Observer {
  onEvent(event: HeartEvent): unknown
  onGap?(gap: Gap): unknown
}
