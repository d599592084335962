import { z } from 'zod'
import { HeartError, validate } from '../events/contract/errors.ts'
import type * as events from '../events/contract/events.ts'
import { name } from '../events/contract/values.ts'
import { DurableFeed } from '../events/feeds/durable-feed.ts'
import { LiveFeed } from '../events/feeds/live-feed.ts'
import type { Gap } from '../events/feeds/log-reader.ts'
import type { JobDispatcher } from '../jobs/dispatcher.ts'
import type { Subscription } from '../jobs/subscriptions.ts'

export interface AttachOptions {
  /**
   * A name under which the store saves how far this Stethoscope has read. After any restart, the Stethoscope resumes
   * from there and misses no event.
   */
  durable?: string
}

const attachOptions = z.strictObject({ durable: name.optional() })

/**
 * Observes heartbeat events, in order. Subclass it and override the methods that you need. An async method is awaited
 * before the next event is delivered.
 */
export class Stethoscope implements AsyncDisposable {
  #attached: Promise<Subscription> | undefined

  /** Starts observing through the dispatcher, and resolves once the subscription is active. */
  async attach(dispatcher: JobDispatcher, options: AttachOptions = {}): Promise<void> {
    const { durable } = validate(attachOptions, options, 'attach options')
    if (this.#attached)
      throw new HeartError(
        'VALIDATION_FAILED',
        'This Stethoscope is already attached. Detach it first, or make another.',
      )
    const sink = {
      onEvent: (event: events.HeartEvent) => this.onEvent(event as events.HeartbeatEvent),
      onGap: (gap: Gap) => this.onGap(gap),
      flush: () => this.flush(),
    }
    this.#attached = dispatcher.observe(
      durable === undefined ? new LiveFeed({ families: ['HeartbeatEvent'] }, sink) : new DurableFeed(durable, sink),
    )
    await this.#attached.catch((error: unknown) => {
      this.#attached = undefined
      throw error
    })
  }

  /** Stops observing, and resolves once the queued events are handled and flushed. Safe to call more than once. */
  async detach(): Promise<void> {
    await (await this.#attached)?.unsubscribe()
    this.#attached = undefined
    await this.flush()
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.detach()
  }

  /**
   * Receives every heartbeat event. By default it calls the method for the event's type, such as `onFired`. A type that
   * only a newer Heart knows has no such method, and arrives only here.
   */
  onEvent(event: events.HeartbeatEvent): void | Promise<void> {
    switch (event.type) {
      case 'HeartbeatRequested':
        return this.onScheduleRequested(event)
      case 'CancelHeartbeat':
        return this.onCancelled(event)
      case 'HeartbeatScheduled':
        return this.onScheduled(event)
      case 'HeartbeatRebound':
        return this.onRebound(event)
      case 'HeartbeatFired':
        return this.onFired(event)
      case 'HeartbeatFireFailed':
        return this.onFireFailed(event)
      case 'HeartbeatSkipped':
        return this.onSkipped(event)
      case 'HeartbeatPaused':
        return this.onPaused(event)
      case 'HeartbeatResumed':
        return this.onResumed(event)
      case 'HeartbeatEnded':
        return this.onEnded(event)
      case 'HeartbeatRefused':
        return this.onRefused(event)
    }
  }

  onScheduleRequested(_event: events.HeartbeatRequested): void | Promise<void> {}
  onCancelled(_event: events.CancelHeartbeatEvent): void | Promise<void> {}
  onScheduled(_event: events.HeartbeatScheduled): void | Promise<void> {}
  onRebound(_event: events.HeartbeatRebound): void | Promise<void> {}
  onFired(_event: events.HeartbeatFired): void | Promise<void> {}
  onFireFailed(_event: events.HeartbeatFireFailed): void | Promise<void> {}
  onSkipped(_event: events.HeartbeatSkipped): void | Promise<void> {}
  onPaused(_event: events.HeartbeatPaused): void | Promise<void> {}
  onResumed(_event: events.HeartbeatResumed): void | Promise<void> {}
  onEnded(_event: events.HeartbeatEnded): void | Promise<void> {}
  onRefused(_event: events.HeartbeatRefused): void | Promise<void> {}

  /** Called when retention has deleted events from the log before this Stethoscope read them, or they are damaged. */
  onGap(_gap: Gap): void | Promise<void> {}

  /**
   * Override this to persist the events received so far. A durable cursor advances only after `flush` succeeds, so a
   * subclass may safely buffer events until then.
   */
  flush(): void | Promise<void> {}
}
