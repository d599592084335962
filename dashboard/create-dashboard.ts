import type { JobDispatcher } from '../jobs/dispatcher.ts'
import type { Dashboard } from './dashboard.ts'
import { type DashboardOptions, dashboardSettings } from './options.ts'

/**
 * Creates a dashboard to mount in the application's own server. It reaches the Heart through `dispatcher`, and its data
 * routes answer `NOT_STARTED` while the dispatcher is not running.
 */
export function createDashboard(dispatcher: JobDispatcher, options: DashboardOptions = {}): Dashboard {
  const settings = dashboardSettings(options)
  let loading: Promise<Dashboard> | undefined
  // Import the server libraries at the first request, so that an unused dashboard does not load them.
  const load = (): Promise<Dashboard> => {
    loading ??= import('./mounting.ts').then(({ mount }) => mount(dispatcher, settings))
    return loading
  }
  return {
    fetch: async (request) => (await load()).fetch(request),
    listener: async (request, response) => (await load()).listener(request, response),
    stop: async () => (await loading)?.stop(),
  }
}
