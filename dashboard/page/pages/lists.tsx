import type { VNode } from 'preact'
import { useRead } from '../data.ts'
import { count } from '../format.ts'
import { type HeartbeatRow, heartbeatColumns, type RunRow, runColumns } from '../parts/columns.tsx'
import { Field, StateTabs } from '../parts/filters.tsx'
import { IdLink } from '../parts/labels.tsx'
import { Empty, Heading } from '../parts/layout.tsx'
import { Listing } from '../parts/listing.tsx'
import { useUrlState } from '../url-state.ts'

function useCounts(of: 'heartbeats' | 'runs'): (state: string) => string | undefined {
  const { data } = useRead('status')
  const counts: Record<string, number> = data?.[of] ?? {}
  return (state) => (counts[state] === undefined ? undefined : count(counts[state], data?.countCap))
}

export function Heartbeats(): VNode {
  const urlState = useUrlState('idPrefix', 'job', 'userId', 'workflowId', 'state', 'cursor')
  return (
    <>
      <Heading title="Heartbeats">
        <StateTabs urlState={urlState} states={['active', 'paused', 'ended']} count={useCounts('heartbeats')} />
      </Heading>
      <search>
        <Field urlState={urlState} name="idPrefix" label="Id starts with" />
        <Field urlState={urlState} name="job" label="Job" />
        <Field urlState={urlState} name="userId" label="User" />
        <Field urlState={urlState} name="workflowId" label="Workflow" />
      </search>
      <Listing<HeartbeatRow>
        name="heartbeats"
        urlState={urlState}
        columns={Object.values(heartbeatColumns)}
        whenEmpty={
          <Empty title="No heartbeats yet">
            Add one with <code>heart schedule ID --job NAME --user USER --every 1h</code>.
          </Empty>
        }
      />
      {urlState.params.idPrefix && (
        <p class="muted">
          A heartbeat that has fired its last or was cancelled is not listed, but keeps its history:{' '}
          <IdLink to="heartbeat" id={urlState.params.idPrefix} />
        </p>
      )}
    </>
  )
}

export function Runs(): VNode {
  const urlState = useUrlState('job', 'userId', 'heartbeatId', 'workflowId', 'state', 'cursor')
  const states = ['pending', 'running', 'failed', 'completed', 'cancelled']
  return (
    <>
      <Heading title="Runs">
        <StateTabs urlState={urlState} states={states} count={useCounts('runs')} />
      </Heading>
      <search>
        <Field urlState={urlState} name="job" label="Job" />
        <Field urlState={urlState} name="userId" label="User" />
        <Field urlState={urlState} name="heartbeatId" label="Heartbeat" />
        <Field urlState={urlState} name="workflowId" label="Workflow" />
      </search>
      <Listing<RunRow>
        name="runs"
        urlState={urlState}
        columns={Object.values(runColumns)}
        whenEmpty={<Empty title="No runs yet">A run appears when a heartbeat fires or a job is enqueued.</Empty>}
      />
    </>
  )
}
