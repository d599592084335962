import type { VNode } from 'preact'
import { Link } from 'wouter-preact'
import { type Reply, useRead, withQuery } from '../data.ts'
import { count, counted, span } from '../format.ts'
import { Activity } from '../parts/activity.tsx'
import { Attention } from '../parts/attention.tsx'
import { heartbeatColumns } from '../parts/columns.tsx'
import { Tabs } from '../parts/filters.tsx'
import { Badge } from '../parts/labels.tsx'
import { Await, Card, Empty, Heading } from '../parts/layout.tsx'
import { Table } from '../parts/table.tsx'
import { Time } from '../parts/time.tsx'
import { useUrlState } from '../url-state.ts'

type StatusProps = { status: Reply<'status'> }

const RANGES = [
  { label: '15 min', value: '15' },
  { label: '1 hour' },
  { label: '6 hours', value: '360' },
  { label: '24 hours', value: '1440' },
]

export function Overview(): VNode {
  const urlState = useUrlState('minutes')
  const status = useRead('status')
  const overview = useRead('overview', urlState.params)
  return (
    <>
      <Heading title="Overview">
        <Tabs urlState={urlState} name="minutes" label="Period" tabs={RANGES} />
      </Heading>
      <Await loaded={status}>
        {(status) => (
          <>
            <Totals status={status} />
            <Await loaded={overview}>
              {(overview) => (
                <>
                  <Activity overview={overview} periodMinutes={Number(urlState.params.minutes ?? 60)} />
                  <div class="grid halves">
                    <div class="stack">
                      <Attention status={status} />
                      <LatestFailures runs={overview.failed} />
                    </div>
                    <DueNext heartbeats={overview.upcoming} />
                  </div>
                </>
              )}
            </Await>
            <div class="grid halves">
              <Jobs status={status} />
              <Processes status={status} />
            </div>
          </>
        )}
      </Await>
    </>
  )
}

function Totals({ status: { heartbeats, runs, countCap } }: StatusProps): VNode {
  const totals: [label: string, value: number, href: string][] = [
    ['Active heartbeats', heartbeats.active, '/heartbeats?state=active'],
    ['Paused', heartbeats.paused, '/heartbeats?state=paused'],
    ['Pending runs', runs.pending, '/runs?state=pending'],
    ['Running', runs.running, '/runs?state=running'],
    ['Failed', runs.failed, '/runs?state=failed'],
  ]
  return (
    <div class="card totals">
      {totals.map(([label, value, href]) => (
        <Link key={label} href={href}>
          <span class="muted">{label}</span>
          <strong class={label === 'Failed' && value ? 'error' : undefined}>{count(value, countCap)}</strong>
        </Link>
      ))}
    </div>
  )
}

function DueNext({ heartbeats }: { heartbeats: Reply<'overview'>['upcoming'] }): VNode {
  const { id, job, next } = heartbeatColumns
  return (
    <Card title="Due next" aside={<Link href="/heartbeats">All heartbeats</Link>}>
      {heartbeats.length ? (
        <Table rows={heartbeats} columns={[id, job, next]} />
      ) : (
        <Empty title="Nothing is due">
          Add a heartbeat with <code>heart schedule</code>, or give a job <code>every</code> or <code>cron</code>.
        </Empty>
      )}
    </Card>
  )
}

function LatestFailures({ runs }: { runs: Reply<'overview'>['failed'] }): VNode | null {
  if (!runs.length) return null
  return (
    <Card title="Newest failed runs" aside={<Link href="/runs?state=failed">All failed runs</Link>}>
      <ul class="failures">
        {runs.map(({ id, job, error, endedAt }) => (
          <li key={id}>
            <Link href={withQuery('/run', { id })}>{job}</Link>
            <span class="clamp muted">{error}</span>
            <Time at={endedAt} />
          </li>
        ))}
      </ul>
    </Card>
  )
}

function Jobs({ status: { jobs, countCap } }: StatusProps): VNode {
  return (
    <Card title="Jobs">
      {jobs.length ? (
        <Table
          rows={jobs.map((job) => ({ ...job, id: job.name }))}
          columns={[
            { name: 'Job', look: 'lead', cell: ({ id }) => <Link href={withQuery('/runs', { job: id })}>{id}</Link> },
            {
              name: 'Workers',
              look: 'tight',
              cell: ({ served }) => <Badge label={served ? 'served' : 'none'} tone={served ? 'good' : 'warn'} />,
            },
            { name: 'Backlog', look: 'number', cell: ({ backlog }) => count(backlog, countCap) },
            { name: 'Waiting for', look: 'number', cell: ({ backlog, lateness }) => (backlog ? span(lateness) : '–') },
          ]}
        />
      ) : (
        <Empty title="No job is declared">Jobs appear here when a dispatcher starts with them.</Empty>
      )}
    </Card>
  )
}

function Processes({ status: { hearts, workers } }: StatusProps): VNode {
  const rows = [
    ...hearts.map((heart) => ({ ...heart, role: 'Heart', concurrency: undefined })),
    ...workers.map((worker) => ({ ...worker, role: `Worker of ${worker.app}` })),
  ]
  const summary = `${counted(hearts.length, 'Heart')}, ${counted(workers.length, 'worker')}`
  return (
    <Card title="Processes" aside={<span class="muted">{summary}</span>}>
      {rows.length ? (
        <Table
          rows={rows}
          columns={[
            { name: 'Process', look: 'lead', cell: ({ role }) => role },
            { name: 'Host', cell: ({ host }) => host },
            { name: 'Concurrency', look: 'number', cell: ({ concurrency }) => concurrency },
            { name: 'Seen', look: 'tight', cell: ({ seenAt }) => <Time at={seenAt} /> },
          ]}
        />
      ) : (
        <Empty title="Nothing is running" />
      )}
    </Card>
  )
}
