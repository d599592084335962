import { ROWS_PER_BATCH } from '../../../heart/maintenance/clearing-batch.ts'
import type { HeartOptions } from '../../../index.ts'
import { scene, times } from '../../support/scene.ts'
import type { Setting } from '../../support/world.ts'

/** More rows than one batch visits. */
export const MANY = ROWS_PER_BATCH + 10

/** A scene with an `operator`, who can leave a clearing unfinished. Scans carry it on once a second has passed. */
export async function clearingScene(setting: Setting, options: HeartOptions = {}) {
  const made = await scene(setting, options)
  const filler = made.job('filler')
  const operator = await made.start({ worker: false })
  const { client } = operator.service
  return {
    ...made,
    operator,
    client,
    /** Gives a user runs that are not due. */
    addRuns: (userId: string, count = MANY) =>
      Promise.all(times(count, () => operator.enqueue(filler, undefined, { userId, after: '1d' }))),
    /** Gives a user heartbeats that are not due. A first batch visits these, and so none of the user's later records. */
    addHeartbeats: (userId: string, options = {}) =>
      Promise.all(
        times(MANY, (index) =>
          operator.scheduleHeartbeat({ id: `${userId} ${index}`, job: filler, after: '1d', ...options }, userId),
        ),
      ),
    /** Sends `removeUser`, and asks for no further batch. Resolves to a function that does, and gives the counts. */
    async beginRemoving(userId: string, options = {}) {
      const { unfinished: id } = await client.call('admin.removeUser', { id: userId, inBatches: true, ...options })
      if (id === undefined) throw new Error('The clearing finished in its first batch.')
      return async () => {
        let reply = await client.call('admin.continueClearing', { id })
        while (reply.unfinished) reply = await client.call('admin.continueClearing', { id })
        return reply
      }
    },
  }
}
