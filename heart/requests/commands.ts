import type { Answer, Checked, Command } from '../../events/contract/protocol.ts'
import { SYSTEM_USER } from '../../events/contract/values.ts'
import { type Actor, type Asker, actorOf, recordRefusal } from '../access/authority.ts'
import { spend } from '../access/budgets.ts'
import type { Verdict } from '../access/door.ts'
import type { Needs } from '../engine/prefetch.ts'
import { cancel } from '../heartbeats/cancel.ts'
import { pauseHeartbeat, resumeHeartbeat } from '../heartbeats/pause.ts'
import { reschedule, schedule } from '../heartbeats/schedule.ts'
import { trigger } from '../heartbeats/trigger.ts'
import { holdCursor } from '../log/sink-cursors.ts'
import { cancelWorkflow, removeUser } from '../maintenance/bulk-cancel.ts'
import { importLine } from '../maintenance/import.ts'
import { relay, rowReceiptId } from '../maintenance/outbox-rows.ts'
import { enqueue, namedRunId } from '../runs/enqueue.ts'
import { renew } from '../runs/lease-renewal.ts'
import { progress } from '../runs/progress.ts'
import { retry } from '../runs/retry-run.ts'
import { settle } from '../runs/settle.ts'
import { declare, describeJobs, retire } from '../runs/workers.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** A rule refuses before it writes, so that a refused request leaves the others of its transaction whole. */
export interface Rule<Request, Result> {
  apply(turn: Turn, request: Request, verdict: Verdict | undefined): Step<Result>
  need?(request: Request, needs: Needs): void
  /** It runs while no other Heart writes. */
  exclusive?: boolean
}

/** A rule that someone's authority is checked for. `concerns` names the heartbeat under which a refusal is logged. */
function asked<Request extends Asker, Result>(
  verb: string,
  apply: (turn: Turn, actor: Actor, request: Request, verdict: Verdict | undefined) => Step<Result>,
  concerns?: (request: Request) => string,
): Rule<Request, Result> {
  return {
    *apply(turn, request, verdict) {
      try {
        return yield* apply(turn, yield* actorOf(turn, request), request, verdict)
      } catch (error) {
        yield* recordRefusal(turn, error, {
          verb,
          heartbeatId: concerns?.(request),
          userId: request.userId,
          runId: request.run?.id,
        })
        throw error
      }
    },
    need(request, needs) {
      if (concerns) needs.heartbeats.push(concerns(request))
      if (request.run) needs.askers.push(request.run.id)
    },
  }
}

type Action = Checked<'admin.cancel'>

function onId<Result>(
  verb: string,
  apply: (turn: Turn, actor: Actor, id: string, verdict: Verdict | undefined) => Step<Result>,
  { isHeartbeat = true } = {},
): Rule<Action, Result> {
  const concerns = isHeartbeat ? ({ id }: Action): string => id : undefined
  return asked(verb, (turn, actor, { id }, verdict) => apply(turn, actor, id, verdict), concerns)
}

const scheduling = asked<Checked<'admin.schedule' | 'work.schedule'>, Answer<'admin.schedule'>>(
  'schedule',
  schedule,
  ({ id }) => id,
)

const enqueueing: Rule<Checked<'admin.enqueue'> & Asker, Answer<'admin.enqueue'>> = {
  ...asked('enqueue', (turn, actor, request: Checked<'admin.enqueue'>, verdict) =>
    enqueue(turn, actor, request, { verdict }),
  ),
  need(request, needs) {
    const id = namedRunId(request, request.userId ?? SYSTEM_USER)
    if (id !== undefined) needs.runs.push(id)
    if (request.run) needs.askers.push(request.run.id)
  },
}

const relaying: Rule<Parameters<typeof relay>[1], Answer<'admin.relay'>> = {
  apply: relay,
  need(row, needs) {
    const { request, runId } = row
    needs.receipts.push(rowReceiptId(row))
    if (request.id !== undefined) needs[request.verb === 'enqueue' ? 'runs' : 'heartbeats'].push(request.id)
    if (runId !== undefined) needs.askers.push(runId)
  },
}

const rules: { [V in Command]: Rule<Checked<V>, Answer<V>> } = {
  'admin.schedule': scheduling,
  'admin.cancel': onId('cancel', cancel),
  'admin.enqueue': enqueueing,
  'admin.relay': relaying,
  'admin.pause': onId('pause', pauseHeartbeat),
  'admin.resume': onId('resume', resumeHeartbeat),
  'admin.trigger': onId('trigger', trigger),
  'admin.retry': onId('retry', retry, { isHeartbeat: false }),
  'admin.cancelWorkflow': { ...onId('cancelWorkflow', cancelWorkflow, { isHeartbeat: false }), exclusive: true },
  'admin.removeUser': { ...onId('removeUser', removeUser, { isHeartbeat: false }), exclusive: true },
  'admin.describe': { apply: describeJobs },
  'admin.import': { apply: importLine },
  'work.declare': { apply: declare, exclusive: true },
  'work.retire': { apply: retire },
  'work.renew': {
    apply: renew,
    need: ({ runs, waiting }, needs) => needs.runs.push(...[...runs, ...waiting].map(({ id }) => id)),
  },
  'work.settle': { apply: settle, need: ({ run }, needs) => needs.stopping.push(run.id) },
  'work.progress': { apply: progress, need: ({ run }, needs) => needs.runs.push(run.id) },
  'work.spend': { apply: spend, need: ({ runId }, needs) => needs.askers.push(runId) },
  'work.schedule': scheduling,
  'work.reschedule': asked('reschedule', reschedule),
  'work.cancel': onId('cancel', cancel),
  'work.enqueue': enqueueing,
  'work.relay': relaying,
  'log.cursor': { apply: holdCursor },
}

/** A checked request, together with the rule for it. */
export interface Order {
  rule: Rule<unknown, object>
  request: unknown
}

export function orderOf<V extends Command>(verb: V, request: Checked<V>): Order {
  return { rule: rules[verb], request }
}
