import { z } from 'zod'
import { validate } from '../events/contract/errors.ts'
import { defaultLogger, type Logger, loggerOption } from '../events/runtime/logger.ts'

export interface DashboardOptions {
  /** The whole path that it is mounted at, such as `/admin/heart`. */
  basePath?: string | undefined
  /** Refuses every action. */
  readOnly?: boolean | undefined
  /** Asked of browsers once, and of other clients as `Authorization: Bearer`. */
  token?: string | undefined
  /** The host names that it answers to, besides loopback's. Without any, a token lets every name through. */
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

export function dashboardSettings(given: DashboardOptions): DashboardSettings {
  return validate(options, given, 'dashboard options')
}
