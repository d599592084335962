import { z } from 'zod'
import { validate } from '../events/contract/errors.ts'
import { defaultLogger, type Logger, loggerOption } from '../events/runtime/logger.ts'

export interface DashboardOptions {
  /** The full path that the dashboard is mounted at, such as `/admin/heart`. */
  basePath?: string | undefined
  /** If true, the dashboard refuses every action, such as pause, cancel or retry. */
  readOnly?: boolean | undefined
  /** The access token. A browser asks the user for it once; other clients send `Authorization: Bearer TOKEN`. */
  token?: string | undefined
  /**
   * The host names that the dashboard answers to, besides loopback names. If none is listed and `token` is set, every
   * name is accepted.
   */
  hosts?: string[] | undefined
  logger?: Logger | undefined
}

const options = z.strictObject({
  basePath: z
    .string()
    .regex(/^(\/[\w~-][\w.~-]*)*\/?$/, 'must be a path such as "/admin/heart"')
    .transform((path) => path.replace(/\/$/, ''))
    .default(''),
  readOnly: z.boolean().default(false),
  token: z
    .string()
    .regex(/^[!-~]+$/, 'must be visible ASCII characters with no space, and not empty')
    .optional(),
  hosts: z
    .array(
      z
        .string()
        .toLowerCase()
        .regex(/^([\w.-]+|\[[\da-f:]+\])$/, 'must be a host name with no scheme or port, such as "ops.example.com"'),
    )
    .default([]),
  logger: loggerOption.default(defaultLogger),
})
export type DashboardSettings = z.output<typeof options>

/** Validates the options and fills in their defaults. */
export function dashboardSettings(given: DashboardOptions): DashboardSettings {
  return validate(options, given, 'dashboard options')
}
