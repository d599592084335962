import { z } from 'zod'
import { validate } from '../events/contract/errors.ts'
import { type Budget, budget } from '../events/contract/plan.ts'
import { DAY, type Duration, duration, MINUTE, millis, positiveDuration } from '../events/contract/time.ts'
import { name } from '../events/contract/values.ts'
import { type Window, window } from '../events/contract/window.ts'
import { openingHoursOf } from '../heart/timing/opening-hours.ts'
import { zoneNamed } from '../heart/timing/zone.ts'
import { type AnyJob, isJob, type Job, nameOf } from '../jobs/definition/job.ts'

/** The input with which a task's job runs. */
export interface TaskInput {
  name: string
  prompt: string
}

/** What the host decides. A model can name none of it. */
export interface SchedulingToolsOptions {
  /** The job that runs each task. */
  job: Job<TaskInput> | string
  /** The user's IANA time zone. The model reads and writes times in it. */
  timeZone: string
  conversationId?: string
  /** Its `timeZone` is the user's by default. */
  window?: Window
  /** The budget of each task. Inside a run there is none to give: tasks share the run's. */
  budget?: Budget
  /** The shortest time between two occurrences of a task. 5 minutes by default. */
  minInterval?: Duration
  /** The most tasks of this user, scope and job. 50 by default. */
  maxTasks?: number
  /** A recurrence ends this long after it was scheduled. 90 days by default. */
  expireAfter?: Duration
}

const optionsSchema = z.strictObject({
  job: z
    .custom<AnyJob | string>((job) => isJob(job) || typeof job === 'string', 'must be a job or its name')
    .transform(nameOf),
  timeZone: name,
  conversationId: name.optional(),
  window: window.optional(),
  budget: budget.optional(),
  minInterval: duration.transform(millis).default(5 * MINUTE),
  maxTasks: z.int().positive().default(50),
  expireAfter: positiveDuration.transform(millis).default(90 * DAY),
})

export type ToolSettings = z.output<typeof optionsSchema>

export function toolSettings(options: SchedulingToolsOptions): ToolSettings {
  const settings = validate(optionsSchema, options, 'options of schedulingTools')
  zoneNamed(settings.timeZone)
  if (settings.window) settings.window.timeZone ??= settings.timeZone
  openingHoursOf(settings)
  return settings
}
