import type { VNode } from 'preact'
import { Link } from 'wouter-preact'
import { withQuery } from '../data.ts'

/** The colour of a badge or a dot. Each tone is a CSS class in `theme.css`. */
export type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'neutral'

const TONES: Record<string, Tone> = {
  active: 'good',
  completed: 'good',
  'run completed': 'good',
  running: 'busy',
  fired: 'busy',
  paused: 'warn',
  skipped: 'warn',
  'run retrying': 'warn',
  failed: 'bad',
  'run failed': 'bad',
  'fire failed': 'bad',
  refused: 'bad',
}

export function toneOf(label: string): Tone {
  return TONES[label] ?? 'neutral'
}

export function Badge({ label, tone = toneOf(label) }: { label: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{label}</span>
}

/** A link to the page of one record. */
export function IdLink({ to, id }: { to: 'heartbeat' | 'run' | 'workflow'; id: string }): VNode {
  return (
    <Link class="id" href={withQuery(`/${to}`, { id })}>
      {id}
    </Link>
  )
}

interface HeartbeatOrRun {
  job: string
  userId: string
  workflowId: string
  conversationId?: string | undefined
  scope: Record<string, string>
}

/** The details that heartbeats and runs have in common. The job and the user link to `list`, filtered by that value. */
export function commonDetails(
  list: '/heartbeats' | '/runs',
  record: HeartbeatOrRun,
): Record<string, VNode | string | undefined> {
  const { job, userId, workflowId, conversationId, scope } = record
  return {
    Job: <Link href={withQuery(list, { job })}>{job}</Link>,
    User: <Link href={withQuery(list, { userId })}>{userId}</Link>,
    Workflow: <IdLink to="workflow" id={workflowId} />,
    Conversation: conversationId,
    Scope: Object.entries(scope)
      .map(([key, value]) => `${key}=${value}`)
      .join(', '),
  }
}
