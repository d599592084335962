import type { Client } from '../../events/client/client.ts'
import { pagesOf } from '../../events/client/paging.ts'
import { type ErrorCode, HeartError, hasCode, validate } from '../../events/contract/errors.ts'
import { failedRunFilter, type RunFilter } from '../../events/contract/requests.ts'
import type { Publisher } from './publisher.ts'

/** How many runs `retryRuns` retried, or `discardRuns` deleted. */
export interface BulkResult {
  runs: number
}

/** The refusals that concern one run only: it is gone, has changed, is out of bounds, or did not pass the door. */
const SKIPPED: ErrorCode[] = ['NOT_FOUND', 'VALIDATION_FAILED', 'FORBIDDEN', 'UNKNOWN_JOB', 'BUDGET_EXHAUSTED']

/**
 * Sends a command for each failed run that matches, a page at a time. The client batches a page's commands.
 * Any other error than a refusal of one run ends the call, and what was done until then stays done.
 */
export async function sendForFailedRuns(
  { client, publisher }: { client: Client; publisher: Publisher },
  verb: 'admin.retry' | 'admin.discard',
  filter: RunFilter,
): Promise<BulkResult> {
  const caller = publisher.ambientCaller()
  const query = { ...validate(failedRunFilter, filter, 'filter'), readerRunId: caller?.run.id }
  const [unset] = Object.entries(filter).find(([, value]) => value === undefined) ?? []
  if (unset !== undefined) {
    const message = `Invalid filter. ${unset}: is undefined, which would match every failed run. Give a value, or leave it out.`
    throw new HeartError('VALIDATION_FAILED', message)
  }
  let runs = 0
  for await (const page of pagesOf((cursor) => client.call('admin.listFailed', { ...query, cursor }))) {
    const sent = page.runs.map(({ id, failedAt }) => publisher.send(caller, verb, { id, failedAt }))
    for (const result of await Promise.allSettled(sent)) {
      if (result.status === 'fulfilled') runs++
      else if (!hasCode(result.reason, ...SKIPPED)) throw result.reason
    }
  }
  return { runs }
}
