import { type Failure, HeartError, quote } from '../../events/contract/errors.ts'
import type { Budget } from '../../events/contract/plan.ts'
import type { Answer, Checked } from '../../events/contract/protocol.ts'
import type { StoredHeartbeat, StoredWorkflow } from '../records/stored.ts'
import { lockNote, removeNote, setNote } from '../transaction/notes.ts'
import type { Operation } from '../transaction/operation.ts'
import type { Turn } from '../transaction/turn.ts'

/** Keeps sums such as 0.1 + 0.2 from passing a budget that they meet. */
function rounded(amount: number): number {
  return Number(amount.toPrecision(15))
}

export function newWorkflow(id: string, userId: string, budget?: Budget): StoredWorkflow {
  return { id, userId, budget, spent: { runs: 0, cost: 0 } }
}

export function saveWorkflow(turn: Turn, workflow: StoredWorkflow): void {
  workflow.keptSince = workflow.rootId === undefined ? turn.now : undefined
  turn.records.put('workflows', workflow)
}

export function budgetLeft(workflow: StoredWorkflow | undefined): Budget | undefined {
  if (!workflow?.budget) return undefined
  const { budget, spent } = workflow
  return {
    runs: budget.runs === undefined ? undefined : Math.max(0, budget.runs - spent.runs),
    cost: budget.cost === undefined ? undefined : Math.max(0, Number((budget.cost - spent.cost).toFixed(12))),
  }
}

/** The refusal that a workflow gets when nothing is left of one of these. */
export function exhaustion(workflow: StoredWorkflow | undefined, ...measures: (keyof Budget)[]): Failure | undefined {
  const left = budgetLeft(workflow)
  const measure = left && measures.find((name) => left[name] === 0)
  if (!workflow || !measure) return undefined
  return {
    code: 'BUDGET_EXHAUSTED',
    message: `Workflow ${quote(workflow.id)} has used ${workflow.spent[measure]} of its budget of ${workflow.budget?.[measure]} (${measure}). Publish it again with a larger budget, then resume it.`,
  }
}

export function countRun(turn: Turn, workflow: StoredWorkflow | undefined): void {
  if (!workflow?.budget) return
  workflow.spent.runs++
  saveWorkflow(turn, workflow)
}

/** Sets the budget that a heartbeat was published with, and has its id lead back to this workflow. */
export function* setBudget(turn: Turn, { id, userId, workflowId }: StoredHeartbeat, budget: Budget): Operation {
  const previous = yield* lockNote(turn.records, 'budget', id)
  if (previous?.workflowId !== workflowId) yield* releaseBudget(turn, id)
  const workflow = (yield* turn.records.lock('workflows', workflowId)) ?? newWorkflow(workflowId, userId)
  workflow.budget = budget
  workflow.rootId ??= id
  saveWorkflow(turn, workflow)
  yield* setNote(turn.records, 'budget', id, { workflowId, userId })
}

/** The next publish of this id starts afresh. What is left of the old workflow stays under its budget. */
export function* releaseBudget(turn: Turn, heartbeatId: string): Operation {
  const root = yield* lockNote(turn.records, 'budget', heartbeatId)
  if (!root) return
  yield* removeNote(turn.records, 'budget', heartbeatId)
  const workflow = yield* turn.records.lock('workflows', root.workflowId)
  if (workflow?.rootId !== heartbeatId) return
  workflow.rootId = undefined
  saveWorkflow(turn, workflow)
}

/** Prefetch no lease: the money is gone whether or not the run may still write. */
export function* spend(turn: Turn, { runId, amount }: Checked<'work.spend'>): Operation<Answer<'work.spend'>> {
  const run = yield* turn.records.read('runs', runId)
  if (!run) throw new HeartError('NOT_FOUND', `There is no run ${quote(runId)} to record spending for.`)
  const workflow = (yield* turn.records.lock('workflows', run.workflowId)) ?? newWorkflow(run.workflowId, run.userId)
  workflow.spent.cost = rounded(workflow.spent.cost + amount)
  saveWorkflow(turn, workflow)
  return {
    budget: budgetLeft(workflow),
    exhausted: workflow.spent.cost > (workflow.budget?.cost ?? Number.POSITIVE_INFINITY),
  }
}
