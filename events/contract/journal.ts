import { z } from 'zod'
import { listOf, MAX_BATCH, MAX_MESSAGE_NAMES, MAX_NAME_LENGTH } from './limits.ts'
import { type run, type Wire, waitKind } from './records.ts'
import { END_OF_TIME } from './time.ts'
import { json, name } from './values.ts'

// A run's journal is the list of what it has saved, in order. Entries are only ever appended: by the worker that holds
// the run's lease, and by the Heart when a wait begins or ends. They are stored as they are, so these schemas are part of
// the store format. Times are ms since 1970.

const time = z
  .int()
  .min(0)
  .max(2 * END_OF_TIME)
const errorText = z.string().max(16_384)

/** A step or wait is known by its name, and by how many of that name came before it in the handler. */
export const stepKey = z.strictObject({
  // The name of a `receive` is made of all the names that it listens for.
  name: z
    .string()
    .min(1)
    .max(MAX_MESSAGE_NAMES * (MAX_NAME_LENGTH + 3)),
  nth: z.int().nonnegative(),
})
export type StepKey = z.output<typeof stepKey>

export function keyText({ name, nth }: StepKey): string {
  return `${nth} ${name}`
}

/** What is kept of an error that a step threw. */
export const stepError = z.strictObject({
  message: errorText,
  name: errorText.optional(),
  code: z.union([errorText, z.number()]).optional(),
  stack: errorText.optional(),
  /** It was a `PermanentError`. */
  permanent: z.boolean().optional(),
})
export type StepError = z.output<typeof stepError>

/** A step has returned or thrown. With the kind `child`, a `call` was refused. */
const stepEnded = stepKey.extend({
  type: z.literal('stepEnded'),
  kind: z.enum(['step', 'child']),
  startedAt: time,
  endedAt: time,
  result: json.optional(),
  error: stepError.optional(),
  /**
   * A failure is saved some time after the handler saw it. In a replay it follows the entries below this position, and
   * comes before the others.
   */
  follows: z.int().nonnegative().optional(),
})

/** The handler caught a child's failure and went on, so a replay must see it even if the child has been retried since. */
const failureCaught = stepKey.extend({ type: z.literal('failureCaught') })

/** Requests that the handler made outside any step, each with its reply as JSON. A replay does not make them again. */
const requestsMade = z.strictObject({
  type: z.literal('requestsMade'),
  replies: listOf(z.tuple([z.string(), z.string()]), MAX_BATCH),
})

/** The entries that a worker writes. */
export const savedEntry = z.discriminatedUnion('type', [stepEnded, failureCaught, requestsMade])
export type SavedEntry = z.output<typeof savedEntry>

export const messageNames = listOf(name, MAX_MESSAGE_NAMES).refine((names) => names.length > 0, 'must not be empty')

/** A wait that has begun and not ended. */
export const openWait = z.object({
  ...stepKey.shape,
  kind: waitKind,
  until: time.optional(),
  /** The messages that end it. */
  names: z.array(z.string()).optional(),
  /** The child that it waits for. */
  runId: z.string().optional(),
})
export type OpenWait = z.output<typeof openWait>

const waitBegan = openWait.extend({ type: z.literal('waitBegan'), startedAt: time })

/** A sleep and a `receive` that timed out have no outcome but the end itself. */
const waitEnded = stepKey.extend({
  type: z.literal('waitEnded'),
  endedAt: time,
  /** The message, or the child's result. */
  result: z.unknown().optional(),
  /** The child, if it failed or was cancelled. */
  failedRun: z.custom<Wire<typeof run>>((value) => typeof value === 'object' && value !== null).optional(),
  /** The child's result was left out, because the journal had no room for it. */
  overflowed: z.boolean().optional(),
})
export type WaitOutcome = Pick<z.output<typeof waitEnded>, 'result' | 'failedRun' | 'overflowed'>

/** A handler was dropped after asking for `place` steps and waits, and then went on. There it is given `delay` ms. */
export const straggling = z.strictObject({ place: z.int().nonnegative(), delay: time })
const wentOn = straggling.extend({ type: z.literal('wentOn') })

export const journalEntry = z.discriminatedUnion('type', [...savedEntry.options, waitBegan, waitEnded, wentOn])
export type JournalEntry = z.output<typeof journalEntry>

/** All that a journal says of one step or wait. */
export interface StepRecord extends StepKey, WaitOutcome {
  kind: 'step' | OpenWait['kind']
  startedAt: number
  until?: number | undefined
  runId?: string | undefined
  endedAt?: number | undefined
  /** The position of the entry that ended it. */
  endedIn?: number | undefined
  follows?: number | undefined
  error?: StepError | undefined
  isCaught?: boolean | undefined
}

/** Adds the entry at `position` to the records, which are kept by `keyText`. Returns the record that it concerns. */
export function applyEntry(
  records: Map<string, StepRecord>,
  entry: JournalEntry,
  position: number,
): StepRecord | undefined {
  if (entry.type === 'requestsMade' || entry.type === 'wentOn') return undefined
  const key = keyText(entry)
  const known = records.get(key)
  if (entry.type === 'stepEnded') records.set(key, { ...entry, endedIn: position })
  else if (entry.type === 'waitBegan') records.set(key, entry)
  else if (known && entry.type === 'waitEnded') records.set(key, { ...known, ...entry, endedIn: position })
  else if (known && entry.type === 'failureCaught') known.isCaught = true
  return records.get(key)
}
