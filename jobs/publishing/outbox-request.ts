import type { Client } from '../../events/client/client.ts'
import { HeartError, validate } from '../../events/contract/errors.ts'
import type { Checked, Request } from '../../events/contract/protocol.ts'
import { actingForAnother, budgetFromRun, leaseLost, notOrchestrator } from '../../events/contract/refusals.ts'
import { relay } from '../../events/contract/requests.ts'
import { DAY, iso } from '../../events/contract/time.ts'
import { OUTBOX_RECEIPT_KEPT } from '../../heart/maintenance/outbox-rows.ts'
import { openingHoursOf } from '../../heart/timing/opening-hours.ts'
import { seriesOf } from '../../heart/timing/series.ts'
import type { Tx } from '../definition/transactions.ts'
import type { Relay } from '../outbox/relay.ts'
import type { CallingRun } from './current-run.ts'
import { aboutWhat } from './past-requests.ts'

export type OutboxRequest = Request<'admin.relay'>['request']

/**
 * Writes a request to the outbox, and returns a promise only if the database is asynchronous. The caller will be gone by
 * the time the Heart could refuse it, so everything that can be checked here is checked before the row is written.
 */
export function writeToOutbox(
  { client, outboxRelay }: { client: Client; outboxRelay: Relay | undefined },
  caller: CallingRun | undefined,
  tx: unknown,
  row: OutboxRequest,
): Promise<unknown> | undefined {
  if (!outboxRelay)
    throw new HeartError('VALIDATION_FAILED', '`tx` needs an outbox: give the dispatcher the `database` option.')
  const now = client.clock.now()
  const { request, ...fresh } = validate(relay, { rowId: client.newId(), writtenAt: iso(now), request: row }, 'request')
  check(caller, request)
  // A replay cannot tell whether the first transaction committed. So it writes the row again under the same id, which the
  // Heart applies once, for as long as it remembers that id.
  const stamp = caller?.pastRequests?.recall(`tx.${request.verb}`, aboutWhat(request), () => fresh) ?? fresh
  if (Date.parse(stamp.writtenAt) + OUTBOX_RECEIPT_KEPT - DAY < now) return undefined
  return outboxRelay.write(tx as Tx, { ...stamp, request, runId: caller?.run.id })
}

function check(caller: CallingRun | undefined, request: Checked<'admin.relay'>['request']): void {
  if (request.verb === 'schedule' && request.recurrence) seriesOf(request.recurrence)
  if (request.verb === 'schedule') openingHoursOf(request)
  if (request.verb === 'schedule' && !caller && request.userId === undefined)
    throw new HeartError('VALIDATION_FAILED', 'Invalid request. userId: say whose heartbeat this is')
  if (caller?.hasEnded) throw leaseLost(caller.run.id)
  if (!caller || request.verb === 'cancel') return
  if (!caller.job.declaration.orchestrator)
    throw notOrchestrator(caller.run.job, request.verb === 'send' ? 'send to runs' : 'submit work')
  if (request.verb === 'send') return
  if ((request.userId ?? caller.run.userId) !== caller.run.userId)
    throw actingForAnother(caller.run.userId, request.userId ?? '')
  if (request.budget) throw budgetFromRun()
}
