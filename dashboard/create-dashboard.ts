import type { JobDispatcher } from '../jobs/dispatcher.ts'
import type { Dashboard } from './dashboard.ts'
import { type DashboardOptions, dashboardSettings } from './options.ts'

/** A dashboard that works through this dispatcher, whenever that is started. */
export function createDashboard(dispatcher: JobDispatcher, options: DashboardOptions = {}): Dashboard {
  const settings = dashboardSettings(options)
  let loading: Promise<Dashboard> | undefined
  // An application that never shows the dashboard does not load its server libraries.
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
