import { z } from 'zod'
import { type NatsOptions, natsOption } from '../../events/bus/nats-options.ts'
import { validate } from '../../events/contract/errors.ts'
import { DAY, type Duration, duration, millis } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'
import { defaultLogger, type Logger, loggerOption } from '../../events/runtime/logger.ts'
import { MemoryStore } from '../../store/memory/store.ts'
import type { HeartbeatStore } from '../../store/store.ts'

/** A run that is about to be created. */
export interface Submission {
  job: string
  input: unknown
  userId: string
  scope: Scope
}

/** The application's check on each new run. Returning `false`, throwing, or taking over 5 s refuses the run. */
export type Admit = (submission: Submission) => unknown

export interface HeartOptions {
  /** Where heartbeats, runs and events are stored. The default is memory, which is lost on a restart. */
  store?: HeartbeatStore
  /** The NATS server to serve on. An embedded Heart needs none. */
  nats?: NatsOptions
  logger?: Logger
  admit?: Admit
  /** How long completed and cancelled runs (7 days), failed runs (for ever) and events (30 days) are kept. */
  retention?: { runs?: Duration; failed?: Duration; events?: Duration }
  /**
   * With `true`, a run cannot change another user's heartbeats. With `'strict'`, it reads and changes only its own user's
   * records, and none whose scope gives a key another value than the run's.
   */
  isolateUsers?: boolean | 'strict'
  limits?: { heartbeatsPerUser?: number; minInterval?: Duration }
}

const length = duration.transform(millis)

const heartOptions = z.strictObject({
  store: z
    .custom<HeartbeatStore>(
      (store) => typeof (store as HeartbeatStore | undefined)?.transact === 'function',
      'must be a store, such as new SqliteStore("heart.db")',
    )
    .optional(),
  nats: natsOption.optional(),
  logger: loggerOption.optional(),
  admit: z.custom<Admit>((admit) => typeof admit === 'function', 'must be a function').optional(),
  retention: z
    .strictObject({ runs: length.default(7 * DAY), failed: length.optional(), events: length.default(30 * DAY) })
    .prefault({}),
  isolateUsers: z.literal([true, false, 'strict']).default(false),
  limits: z
    .strictObject({ heartbeatsPerUser: z.int().nonnegative().optional(), minInterval: length.optional() })
    .prefault({}),
})

/** The options with their defaults filled in, and durations in ms. */
export type Settings = z.output<typeof heartOptions> & { store: HeartbeatStore; logger: Logger }

/** `logger` is the one to use if the options name none. */
export function settingsOf(options: HeartOptions, logger?: Logger): Settings {
  const checked = validate(heartOptions, options, 'Heart options')
  return { ...checked, store: checked.store ?? new MemoryStore(), logger: checked.logger ?? logger ?? defaultLogger() }
}
