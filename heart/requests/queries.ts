import type { Answer, Checked, Query } from '../../events/contract/protocol.ts'
import { iso } from '../../events/contract/time.ts'
import { readLog } from '../log/event-log.ts'
import { exportPage } from '../maintenance/export.ts'
import { activity } from '../queries/activity.ts'
import { explain } from '../queries/explain.ts'
import { listHeartbeats, listRuns, upcoming } from '../queries/lists.ts'
import { status } from '../queries/status.ts'
import { heartbeatView, runView } from '../records/views.ts'
import { comingTimes } from '../timing/fire-decision.ts'
import { getNote } from '../transaction/notes.ts'
import type { Step } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

const rules: { [V in Query]: (turn: Turn, request: Checked<V>) => Step<Answer<V>> } = {
  *'admin.getHeartbeat'({ ledger }, { id }) {
    const heartbeat = yield* ledger.get('heartbeats', id)
    return heartbeat ? { heartbeat: heartbeatView(heartbeat), coming: comingTimes(heartbeat, 5).map(iso) } : {}
  },
  *'admin.getRun'({ ledger }, { id }) {
    const run = yield* ledger.get('runs', id)
    return { run: run && runView(run) }
  },
  *'admin.getWorkflow'({ ledger }, { id }) {
    const workflow = yield* ledger.get('workflows', id)
    return { workflow: workflow && { id, userId: workflow.userId, budget: workflow.budget, spent: workflow.spent } }
  },
  *'admin.getJob'({ ledger }, { id: name }) {
    const job = yield* ledger.get('jobs', name)
    if (!job) return {}
    const { orchestrator, conversational, retry, concurrency, recurring = false } = job
    return {
      job: {
        name,
        orchestrator,
        conversational,
        retry,
        concurrency,
        recurring,
        schema: yield* getNote(ledger, 'schema', name),
      },
    }
  },
  'admin.listHeartbeats': listHeartbeats,
  'admin.listRuns': listRuns,
  'admin.upcoming': upcoming,
  'admin.explain': explain,
  'admin.status': status,
  'admin.activity': activity,
  'admin.export': exportPage,
  'log.read': readLog,
}

export function answerQuery<V extends Query>(turn: Turn, verb: V, request: Checked<V>): Step<Answer<V>> {
  return rules[verb](turn, request)
}
