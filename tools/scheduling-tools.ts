import { z } from 'zod'
import { hasCode, quote, validate } from '../events/contract/errors.ts'
import type { Heartbeat } from '../events/contract/records.ts'
import { recurrenceInWords, windowInWords } from '../stethoscope/recurrence-in-words.ts'
import { type SchedulingToolsOptions, type TaskInput, type ToolSettings, toolSettings } from './options.ts'
import { type TaskOwner, type TaskStore, taskStoreOf } from './task-store.ts'
import { localTime, localWeekday, mistake, neverRuns, timingOf } from './task-timing.ts'

const TIMES_SHOWN = 3
const MAX_NAME_LENGTH = 100

/** A task as a model is told of it. Times are the user's local ones. */
export interface Task extends TaskInput {
  /** In words. */
  schedule: string
  /** The next three times at which it will really run. */
  next: string[]
  /** When a recurrence ends. */
  until?: string
  paused?: true
}

/** `now` is the user's local time, on the day `today`. A model's mistake is an `error` that says how to mend it. */
type Result<Fields> = { now: string; today: string; timeZone: string } & (
  | ({ ok: true; ignored?: string[] } & Fields)
  | { ok: false; error: string }
)

/** One tool, in a shape that frameworks take as it is. `inputSchema` and `parameters` are the same schema. */
export interface Tool<Schema extends z.ZodObject, Fields> {
  name: string
  description: string
  inputSchema: Schema
  parameters: Schema
  execute(input: z.input<Schema>): Promise<Result<Fields>>
}

// The schemas check only types. Anything stricter would be refused by the framework, with no word on how to mend it.
const optional = (description: string) => z.string().nullish().describe(description)
const scheduleInput = z.object({
  name: z.string().describe('A short name for the task. A task that already has this name is replaced.'),
  prompt: z
    .string()
    .describe('What to do when the time comes. Make it complete: this conversation may not be at hand.'),
  after: optional('Run once after this long, such as "90m", "2h" or "3d".'),
  at: optional(
    `Run once at the user's local time, such as "2027-01-05T09:00". Never convert to UTC. With every, cron or rrule: when to begin.`,
  ),
  every: optional('Repeat at a fixed interval, such as "30m" or "6h". For a time of day, use cron.'),
  cron: optional(`Repeat at the user's local times, by a five-field cron pattern such as "0 9 * * 1-5".`),
  rrule: optional('Repeat by an RFC 5545 rule, such as "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU". Give the time of day in at.'),
})
const listInput = z.object({})
const cancelInput = z.object({ name: z.string().describe('The name of the task, as list_tasks gives it.') })

export type SchedulingTools = {
  schedule_task: Tool<typeof scheduleInput, Task & { replaced: boolean }>
  list_tasks: Tool<typeof listInput, { tasks: Task[] }>
  cancel_task: Tool<typeof cancelInput, { name: string }>
}

/** Three tools with which a model schedules, lists and cancels the tasks of one user. */
export function schedulingTools(owner: TaskOwner, options: SchedulingToolsOptions): SchedulingTools {
  const settings = toolSettings(options)
  const store = taskStoreOf(owner, settings)
  const { timeZone } = settings

  function tool<Schema extends z.ZodObject, Fields>(
    name: string,
    description: string,
    schema: Schema,
    act: (input: z.output<Schema>) => Promise<Fields>,
  ): Tool<Schema, Fields> {
    async function execute(input: unknown): Promise<Result<Fields>> {
      const time = store.now()
      const clock = { now: localTime(time, timeZone), today: localWeekday(time, timeZone), timeZone }
      try {
        const result = await act(validate(schema, input ?? {}, 'arguments'))
        const ignored = Object.keys(input ?? {}).filter((field) => !Object.hasOwn(schema.shape, field))
        return { ok: true, ...clock, ...result, ...(ignored.length > 0 && { ignored }) }
      } catch (error) {
        // Anything else is the host's to mend, such as an outage or a job that may not schedule.
        if (!hasCode(error, 'VALIDATION_FAILED', 'LIMIT_EXCEEDED')) throw error
        return { ok: false, ...clock, error: error.message }
      }
    }
    return { name, description, inputSchema: schema, parameters: schema, execute }
  }

  return {
    schedule_task: tool(
      'schedule_task',
      `Schedule a task for later, once or repeatedly. Times are the user's local time, in ${timeZone}. Leave out the fields that you do not need. The result says when it will really run: tell the user that.`,
      scheduleInput,
      (input) => scheduleTask(store, settings, input),
    ),
    list_tasks: tool(
      'list_tasks',
      "List the user's scheduled tasks, and learn the user's current date and time.",
      listInput,
      async () => ({
        tasks: await listTasks(store, settings),
      }),
    ),
    cancel_task: tool('cancel_task', "Cancel one of the user's scheduled tasks.", cancelInput, ({ name }) =>
      cancelTask(store, settings, taskName(name)),
    ),
  }
}

async function scheduleTask(
  store: TaskStore,
  settings: ToolSettings,
  { name: given, prompt, ...fields }: z.output<typeof scheduleInput>,
): Promise<Task & { replaced: boolean }> {
  const { job, conversationId, window, budget, maxTasks } = settings
  const name = taskName(given)
  if (!prompt.trim()) throw mistake('`prompt` is empty. Say what to do when the time comes.')
  const when = Object.fromEntries(Object.entries(fields).map(([field, text]) => [field, text?.trim() || undefined]))
  const id = store.idPrefix + name
  const timing = timingOf(when, settings, store.now())
  const { outcome, heartbeat } = await store
    .schedule({
      ...{ id, job, input: { name, prompt }, conversationId, window, budget },
      ...timing,
      limit: { idPrefix: store.idPrefix, count: maxTasks },
    })
    .catch((error: unknown) => {
      if (hasCode(error, 'VALIDATION_FAILED') && error.message.startsWith('The window is never open'))
        throw neverRuns(settings, timing.recurrence)
      if (!hasCode(error, 'LIMIT_EXCEEDED') || !error.message.includes('such heartbeats')) throw error
      throw mistake(`The user has ${maxTasks} tasks, which is the most. Cancel one, or replace one by using its name.`)
    })
  if (outcome === 'dropped')
    throw mistake('Nothing was scheduled, because this work has been cancelled or changed meanwhile.')
  // A task that was due at once may be gone by now.
  const stored = (await listTasks(store, settings, name)).find((task) => task.name === name)
  return { ...(stored ?? taskOf(name, heartbeat, settings)), replaced: outcome === 'rebound' }
}

async function listTasks(store: TaskStore, settings: ToolSettings, namePrefix = ''): Promise<Task[]> {
  const tasks: Task[] = []
  for await (const heartbeat of store.list({ idPrefix: store.idPrefix + namePrefix, coming: TIMES_SHOWN }))
    if (heartbeat.state !== 'ended') tasks.push(taskOf(heartbeat.id.slice(store.idPrefix.length), heartbeat, settings))
  return tasks
}

async function cancelTask(store: TaskStore, settings: ToolSettings, name: string): Promise<{ name: string }> {
  const { outcome } = await store.cancel(store.idPrefix + name)
  if (outcome === 'cancelled') return { name }
  const names = (await listTasks(store, settings)).map((task) => quote(task.name))
  throw mistake(
    `There is no task ${quote(name)}. ${names.length ? `The tasks are ${names.join(', ')}.` : 'The user has none.'}`,
  )
}

function taskName(given: string): string {
  const name = given.normalize().replace(/\s+/g, ' ').trim()
  if (!name || name.length > MAX_NAME_LENGTH || /[\p{Cc}\p{Surrogate}]/u.test(name))
    throw mistake(`\`name\` must be plain text of 1 to ${MAX_NAME_LENGTH} characters, such as "weekly report".`)
  return name
}

function taskOf(name: string, heartbeat: Heartbeat, { timeZone }: ToolSettings): Task {
  const { input, recurrence, nextRunAt, coming = nextRunAt ? [nextRunAt] : [], until, state } = heartbeat
  const local = (time: Date): string => localTime(time.getTime(), timeZone)
  return {
    name,
    prompt: (input as Partial<TaskInput> | undefined)?.prompt ?? '',
    schedule: [recurrenceInWords(recurrence), windowInWords(heartbeat)].filter(Boolean).join('. '),
    next: state === 'paused' ? [] : coming.map(local),
    ...(until && { until: local(until) }),
    ...(state === 'paused' && { paused: true }),
  }
}
