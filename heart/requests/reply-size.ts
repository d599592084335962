import { bytesOf } from '../../events/contract/oversized.ts'
import type { Checked, CommandVerb } from '../../events/contract/protocol.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/**
 * An upper bound on the stored data that a command's reply will hold, in bytes. Most replies are about as large as
 * their request. These three return a stored heartbeat, or one rebuilt from its run, however small the request is.
 */
export function* storedBytesInReply(
  { records, openRuns }: Turn,
  verb: CommandVerb,
  request: unknown,
): Operation<number> {
  if (verb === 'admin.pause' || verb === 'admin.resume') {
    const { id } = request as Checked<typeof verb>
    return bytesOf((yield* records.lock('heartbeats', id)) ?? (yield* openRuns.of(id)))
  }
  if (verb !== 'work.reschedule') return 0
  const run = yield* records.lock('runs', (request as Checked<typeof verb>).run.id)
  const heartbeat = run?.heartbeatId === undefined ? undefined : yield* records.lock('heartbeats', run.heartbeatId)
  return bytesOf([request, run, heartbeat])
}
