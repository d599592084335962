import { z } from 'zod'
import { type NatsOptions, natsOption } from '../events/bus/nats-options.ts'
import { DEFAULT_REQUEST_TIMEOUT } from '../events/client/client.ts'
import { HeartError, quote, validate } from '../events/contract/errors.ts'
import { listOf, MAX_JOBS } from '../events/contract/limits.ts'
import { leaseLength } from '../events/contract/requests.ts'
import { type Duration, millis, positiveDuration, SECOND } from '../events/contract/time.ts'
import { name } from '../events/contract/values.ts'
import { defaultLogger, type Logger, loggerOption } from '../events/runtime/logger.ts'
import { type HeartOptions, type Settings, settingsOf } from '../heart/records/settings.ts'
import { type AnyJob, isJob } from './definition/job.ts'
import { type Middleware, middlewareOption } from './definition/middleware.ts'
import { type Database, isPool, isSqlite } from './definition/transactions.ts'

export interface DispatcherOptions {
  /** The jobs that this dispatcher declares and runs. With none, it only sends requests. */
  jobs?: readonly AnyJob[]
  /** Options for a Heart embedded in this process. With neither `heart` nor `nats`, an in-memory Heart is embedded. */
  heart?: HeartOptions
  /** The NATS server on which a Heart serves. */
  nats?: NatsOptions
  /** Names the application. Required to run jobs over NATS, and `'default'` when embedded. */
  app?: string
  /** A number to raise with each deploy. An older version that starts late then cannot overwrite a newer one's jobs. */
  version?: number
  /** The most runs at once in this process. 20 by default. */
  concurrency?: number
  /** How long the Heart waits for a silent worker before it gives that worker's runs to others. 30 s by default. */
  lease?: Duration
  /** How long a request is retried before it fails. 10 s by default. */
  requestTimeout?: Duration
  logger?: Logger
  /** With `false`, the dispatcher can submit its jobs but does not run them, and does not change recurring jobs. */
  worker?: boolean
  /** The application's own `pg` pool or better-sqlite3 database, for requests made with `tx`. */
  database?: Database
  /**
   * By default, a call of the dispatcher or of `job.enqueue` inside a run speaks for that run. With `false`, only the
   * handler's `context` does: use that if runs share code that keeps callbacks, such as a batcher or a pool.
   */
  ambientRun?: boolean
  /** Code to run around each execution and request, such as `tracing()`. The first is the outermost. */
  middleware?: readonly Middleware[]
}

const dispatcherOptions = z.strictObject({
  jobs: listOf(z.custom<AnyJob>(isJob, 'must be what defineJob returned'), MAX_JOBS).default([]),
  heart: z.custom<HeartOptions>().optional(),
  nats: natsOption.optional(),
  app: name.optional(),
  version: z.number().optional(),
  concurrency: z.int().positive().default(20),
  lease: leaseLength.transform(millis).default(30 * SECOND),
  requestTimeout: positiveDuration.transform(millis).default(DEFAULT_REQUEST_TIMEOUT),
  logger: loggerOption.optional(),
  worker: z.boolean().default(true),
  ambientRun: z.boolean().default(true),
  middleware: z.array(middlewareOption).default([]),
  database: z
    .custom<Database>((value) => isSqlite(value) || isPool(value), 'must be a pg Pool or a better-sqlite3 database')
    .optional(),
})

export interface DispatcherSettings extends Omit<z.output<typeof dispatcherOptions>, 'heart' | 'app' | 'logger'> {
  /** The embedded Heart's settings, if there is one. */
  heart: Settings | undefined
  app: string
  logger: Logger
}

export function dispatcherSettings(options: DispatcherOptions): DispatcherSettings {
  const { heart, nats, app, ...checked } = validate(dispatcherOptions, options, 'dispatcher options')
  const refuse = (why: string): HeartError => new HeartError('VALIDATION_FAILED', `Invalid dispatcher options. ${why}.`)
  const jobs = [...new Set(checked.jobs)]
  const names = new Set<string>()
  const twice = jobs.find((job) => names.size === names.add(job.name).size)
  if (twice) throw refuse(`Two jobs are named ${quote(twice.name)}: rename one`)
  if (heart !== undefined && nats !== undefined)
    throw refuse('Give `heart` for a Heart in this process, or `nats` for one elsewhere, but not both')
  // A named app with an explicit empty `jobs` still starts a worker, so that its former recurring jobs are removed.
  const worker = checked.worker && (jobs.length > 0 || (app !== undefined && options.jobs !== undefined))
  if (worker && nats !== undefined && app === undefined)
    throw refuse('Running jobs over NATS needs `app`, a name for this application')
  const logger = checked.logger ?? heart?.logger ?? defaultLogger()
  const embedded = nats === undefined ? settingsOf(heart ?? {}, logger) : undefined
  return { ...checked, jobs, worker, app: app ?? 'default', logger, heart: embedded, nats: nats ?? embedded?.nats }
}
