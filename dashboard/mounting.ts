import { hasCode } from '../events/contract/errors.ts'
import { readHead } from '../events/feeds/log-reader.ts'
import type { JobDispatcher } from '../jobs/dispatcher.ts'
import type { Subscription } from '../jobs/subscriptions.ts'
import { Metrics } from '../stethoscope/metrics.ts'
import { createApp } from './app.ts'
import type { Dashboard } from './dashboard.ts'
import type { DashboardSettings } from './options.ts'

/** The dashboard on a dispatcher. Events are counted from the first scrape on, so unread metrics cost nothing. */
export function mount(dispatcher: JobDispatcher, settings: DashboardSettings): Dashboard {
  const metrics = new Metrics()
  let counting: Promise<Subscription | undefined> | undefined
  const app = createApp(settings, {
    client: () => dispatcher.service.client,
    async checkReady() {
      const { heart, client } = dispatcher.service
      await (heart ? heart.checkReady() : readHead(client))
    },
    scrape() {
      counting ??= dispatcher.observe(metrics.feed).catch((err: unknown) => {
        if (!hasCode(err, 'NOT_STARTED')) settings.logger.error({ err }, 'The metrics cannot listen to events')
        counting = undefined
        return undefined
      })
      return metrics.scrape(dispatcher.service.client)
    },
  })
  return {
    ...app,
    async stop() {
      void counting?.then((subscription) => subscription?.unsubscribe())
      await app.stop()
    },
  }
}
