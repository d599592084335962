import { HeartError, quote } from '../../events/contract/errors.ts'
import { keyText, type OpenWait, type StepKey } from '../../events/contract/journal.ts'
import { bytesOf } from '../../events/contract/oversized.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { type Actor, actingAs, requireLeased } from '../access/authority.ts'
import type { AdmitAnswer } from '../access/door.ts'
import type { StoredRun } from '../records/stored.ts'
import { enqueue } from '../runs/enqueue.ts'
import { lockRun } from '../state/cleared-records.ts'
import { appendEntry, totalsOf } from '../state/journal.ts'
import { endDueWaits, endWaitForChild } from '../state/waits.ts'
import { startOf } from '../timing/schedule-decision.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'
import { deliverUnread, requireInbox } from './messages.ts'
import { requireRoom } from './save.ts'

type Appended = Answer<'work.wait'>
type Call = Extract<Checked<'work.wait'>, { kind: 'child' }>

/** Begins a `sleep`, a `receive` or a `call`. One that is already over also ends here, and the run need not suspend. */
export function* wait(turn: Turn, request: Checked<'work.wait'>, admitAnswer?: AdmitAnswer): Operation<Appended> {
  const { kind, name, nth } = request
  const run = yield* requireLeased(turn, request.run)
  requireNew(run, request)
  requireRoom(run, 1, bytesOf(name))
  if (kind === 'child') return yield* call(turn, run, request, admitAnswer)
  const deadline = startOf(request, turn.now)
  const until = deadline === undefined ? undefined : Math.max(deadline, turn.now)
  const inbox = kind === 'message' ? yield* requireInbox(turn, run) : undefined
  const open = { kind, name, nth, until, names: kind === 'message' ? request.names : undefined }
  const position = begin(turn, run, open, 1)
  if (inbox) yield* deliverUnread(turn, run, open, inbox)
  endDueWaits(turn, run)
  return { position, length: totalsOf(run).length }
}

/** The child and the wait for it are made in one commit. */
function* call(turn: Turn, run: StoredRun, request: Call, admitAnswer: AdmitAnswer | undefined): Operation<Appended> {
  const actor: Actor = actingAs(run, undefined, turn.now)
  const { jobId } = yield* enqueue(turn, actor, request.child, { admitAnswer, isCalled: true })
  const child = yield* lockRun(turn, jobId)
  if (!isChildOf(run, child))
    throw new HeartError('FORBIDDEN', `Run ${quote(jobId)} exists, and this run did not call it. Give another id.`)
  return waitFor(turn, run, request, child, 1)
}

/** If a child that had failed has been retried, waits for it once more. Otherwise its failure stands. */
export function* waitAgain(turn: Turn, request: Checked<'work.waitAgain'>): Operation<Appended> {
  const run = yield* requireLeased(turn, request.run)
  requireNew(run, request)
  const child = yield* lockRun(turn, request.childId)
  const { length } = totalsOf(run)
  if (!isChildOf(run, child) || child.state === 'failed') return { position: length, length }
  requireRoom(run, 0, bytesOf(request.name))
  return waitFor(turn, run, request, child, 0)
}

function isChildOf(run: StoredRun, child: StoredRun | undefined): child is StoredRun {
  return child?.isCalled === true && child.parentId === run.id
}

function waitFor(turn: Turn, run: StoredRun, { name, nth }: StepKey, child: StoredRun, steps: 0 | 1): Appended {
  const position = begin(turn, run, { kind: 'child', name, nth, runId: child.id }, steps)
  endWaitForChild(turn, run, child)
  return { position, length: totalsOf(run).length }
}

function requireNew({ waits }: StoredRun, key: StepKey): void {
  if (waits?.some((open) => keyText(open) === keyText(key)))
    throw new HeartError('VALIDATION_FAILED', `The wait ${quote(key.name)} has begun already. Read the run's journal.`)
}

/** Returns the position of the wait's entry. */
function begin(turn: Turn, run: StoredRun, open: OpenWait, steps: 0 | 1): number {
  endDueWaits(turn, run)
  const position = totalsOf(run).length
  run.waits = [...(run.waits ?? []), open]
  appendEntry(turn, run, { type: 'waitBegan', ...open, startedAt: turn.now }, steps)
  return position
}
