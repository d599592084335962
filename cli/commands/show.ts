import type { Client } from '../../events/client/client.ts'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { type Fields, heartbeatFields, lastRunInWords, runFields, spendingFields } from '../output/details.ts'
import { formatFields } from '../output/tables.ts'
import { printResult } from '../output/terminal.ts'
import { type SessionFlags, withHeart } from '../runtime/with-heart.ts'

type Found = { record: object; fields: Fields } | undefined

export function show(id: string, flags: SessionFlags): Promise<void> {
  return withHeart(flags, async (client) => {
    const found = (await findHeartbeat(client, id)) ?? (await findRun(client, id)) ?? (await findWorkflow(client, id))
    if (found) return printResult(flags, [found.record], () => formatFields(found.fields))
    throw new HeartError(
      'NOT_FOUND',
      `There is no heartbeat, run or workflow with the id ${quote(id)}. ` +
        'A workflow is found only if it has a budget or has spent something. ' +
        'A one-shot heartbeat is removed once it has fired: `heart explain` shows its history.',
    )
  })
}

async function findHeartbeat(client: Client, id: string): Promise<Found> {
  const { heartbeat, coming = [] } = await client.call('admin.getHeartbeat', { id })
  if (!heartbeat) return undefined
  const [last] = (await client.call('admin.listRuns', { heartbeatId: id, newestFirst: true, limit: 1 })).runs
  const { workflow } = await client.call('admin.getWorkflow', { id: heartbeat.workflowId })
  const fields = { ...heartbeatFields(heartbeat, coming), ...(workflow && spendingFields(workflow)) }
  return { record: heartbeat, fields: { ...fields, 'Last run': last && lastRunInWords(last) } }
}

async function findRun(client: Client, id: string): Promise<Found> {
  const { run } = await client.call('admin.getRun', { id })
  return run && { record: run, fields: runFields(run) }
}

async function findWorkflow(client: Client, id: string): Promise<Found> {
  const { workflow } = await client.call('admin.getWorkflow', { id })
  return workflow && { record: workflow, fields: { Workflow: id, User: workflow.userId, ...spendingFields(workflow) } }
}
