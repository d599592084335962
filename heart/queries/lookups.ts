import type { Answer, Checked } from '../../events/contract/protocol.ts'
import { iso } from '../../events/contract/time.ts'
import { heartbeatView, runView } from '../records/views.ts'
import { comingTimes } from '../timing/fire-decision.ts'
import { readNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

// The queries that look up one record by its id.

type Lookup = Checked<'admin.getRun'>

export function* getHeartbeat({ records }: Turn, { id }: Lookup): Operation<Answer<'admin.getHeartbeat'>> {
  const heartbeat = yield* records.read('heartbeats', id)
  return heartbeat ? { heartbeat: heartbeatView(heartbeat), coming: comingTimes(heartbeat, 5).map(iso) } : {}
}

export function* getRun({ records }: Turn, { id }: Lookup): Operation<Answer<'admin.getRun'>> {
  const run = yield* records.read('runs', id)
  return { run: run && runView(run) }
}

export function* getWorkflow({ records }: Turn, { id }: Lookup): Operation<Answer<'admin.getWorkflow'>> {
  const workflow = yield* records.read('workflows', id)
  return { workflow: workflow && { id, userId: workflow.userId, budget: workflow.budget, spent: workflow.spent } }
}

export function* getJob({ records }: Turn, { id: name }: Lookup): Operation<Answer<'admin.getJob'>> {
  const job = yield* records.read('jobs', name)
  if (!job) return {}
  const { orchestrator, conversational, retry, concurrency, recurring = false } = job
  const schema = yield* readNote(records, 'schema', name)
  return { job: { name, orchestrator, conversational, retry, concurrency, recurring, schema } }
}
