import type { VNode } from 'preact'
import { Link } from 'wouter-preact'
import { type Reply, useListing, useRead, withQuery } from '../data.ts'
import { count } from '../format.ts'
import { ActionButton } from '../parts/action.tsx'
import { type HeartbeatRow, heartbeatColumns, type RunRow, runColumns } from '../parts/columns.tsx'
import { Await, Card, Heading } from '../parts/layout.tsx'
import { type Column, Table } from '../parts/table.tsx'
import { useUrlState } from '../url-state.ts'

export function Workflow(): VNode {
  const { id = '' } = useUrlState('id').params
  return (
    <>
      <Heading kind="Workflow" title={id}>
        <ActionButton action="cancelWorkflow" id={id} />
      </Heading>
      <Await loaded={useRead('workflow', { id })}>
        {({ workflow }) => (
          <>
            <Spending workflow={workflow} />
            <WorkflowRecords<HeartbeatRow>
              title="Heartbeats"
              name="heartbeats"
              id={id}
              columns={Object.values(heartbeatColumns)}
            />
            <WorkflowRecords<RunRow> title="Runs" name="runs" id={id} columns={Object.values(runColumns)} />
          </>
        )}
      </Await>
    </>
  )
}

function Spending({ workflow }: Reply<'workflow'>): VNode {
  return (
    <Card title="Spent">
      {workflow ? (
        <div class="totals">
          <Meter label="Cost" spent={workflow.spent.cost} budget={workflow.budget?.cost} />
          {workflow.budget && <Meter label="Runs" spent={workflow.spent.runs} budget={workflow.budget.runs} />}
        </div>
      ) : (
        <p class="note">It has no budget, and has spent nothing.</p>
      )}
    </Card>
  )
}

function Meter({ label, spent, budget }: { label: string; spent: number; budget: number | undefined }): VNode {
  return (
    <div>
      <span class="muted">{label}</span>
      <strong>
        {count(spent)} <small class="muted">{budget === undefined ? 'with no limit' : `of ${count(budget)}`}</small>
      </strong>
      {budget !== undefined && (
        <progress class={spent >= budget ? 'bad' : 'busy'} aria-label={label} value={spent} max={budget} />
      )}
    </div>
  )
}

interface WorkflowRecordsProps<Row> {
  title: string
  name: 'heartbeats' | 'runs'
  id: string
  columns: Column<Row>[]
}

function WorkflowRecords<Row extends { id: string }>({ title, name, id, columns }: WorkflowRecordsProps<Row>): VNode {
  const loaded = useListing<Row>(name, { workflowId: id })
  const all = <Link href={withQuery(`/${name}`, { workflowId: id })}>See all</Link>
  return (
    <Card title={title} aside={loaded.data?.cursor && all}>
      <Await loaded={loaded}>
        {({ rows }) => (rows.length ? <Table rows={rows} columns={columns} /> : <p class="note">None.</p>)}
      </Await>
    </Card>
  )
}
