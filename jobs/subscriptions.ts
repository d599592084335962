import { z } from 'zod'
import { HeartError, validate } from '../events/contract/errors.ts'
import type { EventFamilies, Family, HeartEvent } from '../events/contract/events.ts'
import { name } from '../events/contract/values.ts'
import type { Feed } from '../events/feeds/feed.ts'
import { LiveFeed } from '../events/feeds/live-feed.ts'

export interface EventFilter {
  /** One family or several. By default heartbeat events and job events. */
  family?: Family | readonly Family[]
  /** Only events of this job's runs. Heartbeat events belong to no job, so they are then left out. */
  jobType?: string
  /** Only events of this workflow's runs, which also leaves heartbeat events out. */
  workflowId?: string
}

type FamiliesOf<Filter> = Filter extends { family: infer Named }
  ? Named extends readonly (infer Each)[]
    ? Each
    : Named
  : 'HeartbeatEvent' | 'JobEvent'

/** Is called with each event in order. If it returns a promise, the next event waits for that promise. */
export type EventObserver<Filter extends EventFilter = EventFilter> = (
  event: EventFamilies[FamiliesOf<Filter> & Family],
) => unknown

export interface Subscription extends AsyncDisposable {
  /** Resolves once the events already queued for the observer have been delivered. */
  unsubscribe(): Promise<void>
}

const family = z.enum(['HeartbeatEvent', 'JobEvent', 'OperationalEvent'])
const eventFilter = z.strictObject({
  family: z.union([family, z.array(family).min(1)]).default(['HeartbeatEvent', 'JobEvent']),
  jobType: name.optional(),
  workflowId: name.optional(),
})

const jobEventFeeds = new WeakSet<Feed>()

export function feedFor(filter: EventFilter, observer: unknown): Feed {
  const { family: named, ...rest } = validate(eventFilter, filter, 'subscription')
  if (typeof observer !== 'function')
    throw new HeartError('VALIDATION_FAILED', 'The observer must be a function that takes an event.')
  const families = [...new Set([named].flat())]
  const feed = new LiveFeed({ families, ...rest }, { onEvent: observer as (event: HeartEvent) => unknown })
  if (families.some((one) => one !== 'HeartbeatEvent')) jobEventFeeds.add(feed)
  return feed
}

/** Whether a feed is a subscription to events that are not in the log, and so can only come from the bus. */
export function needsEveryJobEvent(feed: Feed): boolean {
  return jobEventFeeds.has(feed)
}
