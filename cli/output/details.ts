import { policies } from '../../events/contract/plan.ts'
import type { Reply } from '../../events/contract/protocol.ts'
import type { Heartbeat, Run } from '../../events/contract/records.ts'
import type { Scope } from '../../events/contract/values.ts'
import { recurrenceInWords } from '../../stethoscope/recurrence-in-words.ts'
import { moment, relative, roughly, timesIn } from './times.ts'
import { briefError, errorInWords } from './wording.ts'

export type Fields = Record<string, string | string[] | undefined>
export type Workflow = NonNullable<Reply<'admin.getWorkflow'>['workflow']>

function pairs(values: Scope | Record<string, unknown>): string[] {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${value instanceof Date ? value.toISOString() : value}`)
}

function ownerFields({ job, userId, scope, input, conversationId, workflowId }: Heartbeat | Run): Fields {
  return {
    Job: job,
    User: userId,
    Scope: pairs(scope),
    Input: JSON.stringify(input),
    Conversation: conversationId,
    Workflow: workflowId,
  }
}

/** `coming` are its next due times. */
export function heartbeatFields(heartbeat: Heartbeat, coming: Date[]): Fields {
  const { id, state, recurrence } = heartbeat
  const cron = recurrence && 'cron' in recurrence ? recurrence : undefined
  const rules = Object.fromEntries(policies.keyof().options.map((name) => [name, heartbeat[name]]))
  return {
    Heartbeat: id,
    State: state,
    ...ownerFields(heartbeat),
    Schedule: recurrenceInWords(recurrence),
    Cron: cron?.cron,
    Policies: pairs(rules),
    Budget: pairs(heartbeat.budget ?? {}),
    Next: state === 'active' && coming.length ? timesIn(cron?.timeZone ?? 'UTC', coming) : undefined,
  }
}

export function runFields(run: Run): Fields {
  const { error, startedAt, endedAt } = run
  return {
    Run: run.id,
    State: run.state,
    ...ownerFields(run),
    Heartbeat: run.heartbeatId,
    Attempts: String(run.attempts),
    'Scheduled for': moment(run.scheduledFor),
    Due: run.state === 'pending' ? moment(run.dueAt) : undefined,
    Started: moment(startedAt),
    Ended: moment(endedAt),
    Took: startedAt && endedAt && roughly(endedAt.getTime() - startedAt.getTime()),
    Error: error && errorInWords(error).split(/\r?\n/),
    Stack: error?.stack?.split(/\r?\n/),
  }
}

export function lastRunInWords(run: Run): string {
  return [`${run.id} ${run.state}, ${relative(changedAt(run))}`, briefError(run.error)].filter(Boolean).join(': ')
}

/** When a run came to its state, or for a pending one when it is due. */
export function changedAt({ state, dueAt, startedAt, endedAt }: Run): Date {
  return state === 'pending' ? dueAt : (endedAt ?? startedAt ?? dueAt)
}

export function spendingFields({ budget, spent }: Workflow): Fields {
  return { Budget: pairs(budget ?? {}), Spent: pairs(budget ? spent : { cost: spent.cost }) }
}
