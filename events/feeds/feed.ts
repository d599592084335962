import { AsyncLocalStorage } from 'node:async_hooks'
import type { Client } from '../client/client.ts'
import type { HeartEvent } from '../contract/events.ts'
import type { Logger } from '../runtime/logger.ts'
import type { Gap } from './log-reader.ts'

const delivering = new AsyncLocalStorage<object>()

/** Calls an observer on behalf of its feed. */
export function deliver(feed: object, call: () => unknown): unknown {
  return delivering.run(feed, call)
}

/** Whether the caller is this feed's own observer, which would wait for itself if it waited for the feed to drain. */
export function isObserverOf(feed: object): boolean {
  return delivering.getStore() === feed
}

/** An observer's supply of events. */
export interface Feed {
  /** Resolves once it listens. */
  start(client: Client, logger: Logger): Promise<void>
  /** Resolves once the observer has been handed all that it is due. */
  stop(): Promise<void>
}

export interface Observer {
  onEvent(event: HeartEvent): unknown
  onGap?(gap: Gap): unknown
}
