import { MAX_BATCH } from '../../events/contract/limits.ts'
import type { JobState } from '../records/queue-state.ts'
import { fromRow } from '../records/row-codec.ts'
import type { StoredJob } from '../records/stored.ts'
import { idPart, noteId } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { QueuesDamaged } from './damage.ts'
import { rankItem, timedItem, timeOf } from './names.ts'

// The job index lets a poll find work without looking at every job. A job that can start a run has one note in its
// app's ready list. A job that waits for a time has one in the list of timers. Any other job has none.

const TIMERS = noteId('next', 'timed/')
const FIRST_PAGE = 16

/** A job as the index lists it. The listing may be out of date until the job's queue is locked. */
export interface Listing {
  id: string
  job: string
}

function readyListOf(app: string): string {
  return noteId('next', `ready/${idPart(app)}/`)
}

/** Moves a job's note to where it belongs, and returns that note's id. `readyAt` is as in `JobState`. */
export function listJob(
  turn: Turn,
  { name, job, state }: { name: string; job: StoredJob | undefined; state: JobState },
  readyAt: number | undefined,
): string | undefined {
  const highestFirst = String(100 - (job?.priority ?? 0)).padStart(3, '0')
  const id =
    readyAt === 0
      ? `${readyListOf(job?.app ?? '')}${highestFirst}/${rankItem(state, idPart(name))}`
      : readyAt && TIMERS + timedItem(readyAt, idPart(name))
  // Hearts whose workers are waiting only need to hear of a job that was not ready before.
  if (readyAt !== state.readyAt) turn.readyBy(readyAt)
  if (readyAt) turn.wakeBy(readyAt)
  if (id === state.listedAs) return id
  if (state.listedAs !== undefined) turn.records.removeUnread('notes', state.listedAs)
  if (id) turn.records.put('notes', { id, value: name })
  return id || undefined
}

function* readPage(turn: Turn, list: string, after: string | undefined, limit: number): Operation<Listing[]> {
  // Items start with a digit, and hold no NUL.
  const order = { column: 'id', from: `${after ?? list}\u0001`, to: `${list}:` }
  const rows = yield* turn.records.findRows('notes', { order, limit }, { withData: true })
  return rows.map((row) => {
    const job = fromRow('notes', row)?.value
    if (typeof job !== 'string') throw new QueuesDamaged(String(row.id))
    return { id: String(row.id), job }
  })
}

/** The jobs whose time has come. It also asks for a scan at the next job's time. */
export function* wokenJobs(turn: Turn): Operation<Listing[]> {
  const timeIn = ({ id }: Listing): number => timeOf(id.slice(TIMERS.length))
  const timers = yield* readPage(turn, TIMERS, undefined, FIRST_PAGE)
  const last = timers[FIRST_PAGE - 1]
  if (last && timeIn(last) <= turn.now) timers.push(...(yield* readPage(turn, TIMERS, last.id, MAX_BATCH)))
  const woken = timers.filter((timer) => timeIn(timer) <= turn.now)
  const next = timers[woken.length] ?? timers[FIRST_PAGE + MAX_BATCH - 1]
  if (next) turn.wakeBy(timeIn(next))
  return woken
}

/** An app's jobs that can start a run, in the order in which they are served. It reads only as far as is needed. */
export class ReadyJobs {
  readonly #turn: Turn
  readonly #list: string
  /** The listings that have been read and not taken. */
  #left: Listing[] = []
  #last: string | undefined
  #pageSize = FIRST_PAGE
  #hasMore = true

  constructor(turn: Turn, app: string) {
    this.#turn = turn
    this.#list = readyListOf(app)
  }

  get isExhausted(): boolean {
    return !this.#hasMore && !this.#left.length
  }

  *readMore(): Operation {
    const page = yield* readPage(this.#turn, this.#list, this.#last, this.#pageSize)
    this.#left.push(...page)
    this.#last = page.at(-1)?.id
    this.#hasMore = page.length === this.#pageSize
    this.#pageSize = Math.min(4 * this.#pageSize, MAX_BATCH)
  }

  /** Takes the first `count` listings that are wanted. */
  *take(count: number, isWanted: (job: string) => boolean): Operation<Listing[]> {
    const wanted = (): Listing[] => this.#left.filter(({ job }) => isWanted(job))
    while (this.#hasMore && wanted().length < count) yield* this.readMore()
    const taken = new Set(wanted().slice(0, count))
    this.#left = this.#left.filter((listing) => !taken.has(listing))
    return [...taken]
  }
}
