import type { StoredRun } from '../records/stored.ts'
import { loadFloors } from '../state/conversation-lock.ts'
import { noteId } from '../transaction/notes.ts'
import { type Step, together } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** The records that a turn's requests will read, so that each table is asked once. Leaving one out costs only time. */
export class Needs {
  readonly receipts: string[] = []
  readonly heartbeats: string[] = []
  readonly runs: string[] = []
  /** Runs that stop, and so leave the floor of their conversation. */
  readonly stopping: string[] = []
  /** Runs that ask for more work, and so need their own heartbeat and workflow too. */
  readonly askers: string[] = []
  readonly workers: string[] = [];

  /** Always in this order, so that Hearts seldom wait for each other in a circle. */
  *load(turn: Turn): Step {
    const { ledger } = turn
    const budgets = this.heartbeats.map((id) => noteId('budget', id))
    yield* together(
      ledger.load('workers', this.workers, false),
      ledger.load('receipts', this.receipts),
      ledger.load('heartbeats', this.heartbeats),
      ledger.load('runs', [...this.runs, ...this.stopping, ...this.askers]),
      turn.openRuns.load(this.heartbeats),
      ledger.load('notes', budgets),
    )
    if (!this.askers.length && !this.stopping.length) return
    const askers = yield* runsOf(turn, this.askers)
    const own = askers.flatMap(({ heartbeatId }) => heartbeatId ?? [])
    yield* together(
      ledger.load('heartbeats', own),
      turn.openRuns.load(own),
      ledger.load(
        'workflows',
        askers.map(({ workflowId }) => workflowId),
      ),
      loadFloors(turn, yield* runsOf(turn, this.stopping)),
    )
  }
}

function* runsOf({ ledger }: Turn, ids: string[]): Step<StoredRun[]> {
  const runs: StoredRun[] = []
  for (const id of ids) {
    const run = yield* ledger.get('runs', id)
    if (run) runs.push(run)
  }
  return runs
}
