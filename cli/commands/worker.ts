import { HeartError, quote } from '../../events/contract/errors.ts'
import type { Duration } from '../../events/contract/time.ts'
import { type AnyJob, isJob } from '../../jobs/definition/job.ts'
import { JobDispatcher } from '../../jobs/dispatcher.ts'
import type { DispatcherOptions } from '../../jobs/options.ts'
import { loadConfig, loadModule } from '../input/modules.ts'
import { type NatsFlags, natsOf } from '../runtime/nats.ts'
import { missingFlag, runUntilStopped, serviceLogger } from '../runtime/service-lifecycle.ts'

export interface WorkerFlags extends NatsFlags {
  app?: string
  appVersion?: number
  concurrency?: number
  lease?: Duration
  stopTimeout?: Duration
  config?: string
  logLevel: string
}

export async function runWorker(module: string, flags: WorkerFlags): Promise<void> {
  const config = await loadConfig<DispatcherOptions>(flags.config)
  const logger = config.logger ?? serviceLogger(flags.logLevel)
  const options = {
    ...config,
    logger,
    nats: (await natsOf(flags, config.nats)) ?? missingFlag('nats', 'a URL such as nats://127.0.0.1:4222'),
    app: flags.app ?? config.app ?? missingFlag('app', 'a name for this application'),
    version: flags.appVersion ?? config.version,
    concurrency: flags.concurrency ?? config.concurrency,
    lease: flags.lease ?? config.lease,
    jobs: await loadJobs(module),
  }
  const dispatcher = new JobDispatcher(options)
  const start = async (): Promise<void> => {
    logger.info({ app: options.app, jobs: options.jobs.map(({ name }) => name) }, 'Worker is starting')
    await dispatcher.start()
    // `start` resolves after a timeout even if no Heart has answered. The worker is ready only once a Heart has
    // accepted its jobs, so wait for that too.
    await dispatcher.service.connected
  }
  await runUntilStopped({ name: 'Worker', start, stop: () => dispatcher.stop({ timeout: flags.stopTimeout }) }, logger)
}

async function loadJobs(module: string): Promise<AnyJob[]> {
  const exported = await loadModule(module)
  // Search the fields of the default export too, since that is where `import()` puts a CommonJS module's exports.
  const jobs = [...Object.values(exported), ...Object.values(exported.default ?? {})].flat().filter(isJob)
  if (jobs.length) return [...new Set(jobs)]
  throw new HeartError(
    'VALIDATION_FAILED',
    `The module ${quote(module)} exports no job. Export what defineJob returns: by name, as default, or in an array.`,
  )
}
