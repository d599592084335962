import type { VNode } from 'preact'
import { useRead } from '../data.ts'
import { count } from '../format.ts'
import { type HeartbeatRow, heartbeatColumns, type RunRow, runColumns } from '../parts/columns.tsx'
import { Field, StateTabs } from '../parts/filters.tsx'
import { IdLink } from '../parts/labels.tsx'
import { Empty, Heading } from '../parts/layout.tsx'
import { Listing } from '../parts/listing.tsx'
import { useAddress } from '../url-state.ts'

function useCounts(of: 'heartbeats' | 'runs'): (state: string) => string | undefined {
  const { data } = useRead('status')
  const counts: Record<string, number> = data?.[of] ?? {}
  return (state) => (counts[state] === undefined ? undefined : count(counts[state], data?.countCap))
}

export function Heartbeats(): VNode {
  const address = useAddress('idPrefix', 'job', 'userId', 'workflowId', 'state', 'cursor')
  return (
    <>
      <Heading title="Heartbeats">
        <StateTabs address={address} states={['active', 'paused', 'ended']} count={useCounts('heartbeats')} />
      </Heading>
      <search>
        <Field address={address} name="idPrefix" label="Id starts with" />
        <Field address={address} name="job" label="Job" />
        <Field address={address} name="userId" label="User" />
        <Field address={address} name="workflowId" label="Workflow" />
      </search>
      <Listing<HeartbeatRow>
        name="heartbeats"
        address={address}
        columns={Object.values(heartbeatColumns)}
        whenEmpty={
          <Empty title="No heartbeats yet">
            Add one with <code>heart schedule ID --job NAME --user USER --every 1h</code>.
          </Empty>
        }
      />
      {address.params.idPrefix && (
        <p class="muted">
          A heartbeat that has fired its last or was cancelled is not listed, but keeps its history:{' '}
          <IdLink to="heartbeat" id={address.params.idPrefix} />
        </p>
      )}
    </>
  )
}

export function Runs(): VNode {
  const address = useAddress('job', 'userId', 'heartbeatId', 'workflowId', 'state', 'cursor')
  const states = ['pending', 'running', 'failed', 'completed', 'cancelled']
  return (
    <>
      <Heading title="Runs">
        <StateTabs address={address} states={states} count={useCounts('runs')} />
      </Heading>
      <search>
        <Field address={address} name="job" label="Job" />
        <Field address={address} name="userId" label="User" />
        <Field address={address} name="heartbeatId" label="Heartbeat" />
        <Field address={address} name="workflowId" label="Workflow" />
      </search>
      <Listing<RunRow>
        name="runs"
        address={address}
        columns={Object.values(runColumns)}
        whenEmpty={<Empty title="No runs yet">A run appears when a heartbeat fires or a job is enqueued.</Empty>}
      />
    </>
  )
}
