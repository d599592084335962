import type { VNode } from 'preact'
import { Link, useLocation } from 'wouter-preact'
import { useListing } from '../data.ts'
import type { UrlState } from '../url-state.ts'
import { Pager } from './filters.tsx'
import { Await, Card, Empty } from './layout.tsx'
import { type Column, Table } from './table.tsx'

interface Props<Row> {
  name: 'heartbeats' | 'runs'
  urlState: UrlState
  columns: Column<Row>[]
  /** Shown when the list is empty and no filter is set. */
  whenEmpty: VNode
}

/** One page of heartbeats or runs, for the filters and the cursor in the URL. */
export function Listing<Row extends { id: string }>({ name, urlState, columns, whenEmpty }: Props<Row>): VNode {
  const [path] = useLocation()
  const emptyState = (hasMore: boolean): VNode => {
    if (hasMore) return <Empty title="No match so far">There are more {name} to search on the next page.</Empty>
    if (!Object.values(urlState.params).some(Boolean)) return whenEmpty
    return (
      <Empty title={`No ${name} match`}>
        Filters match exactly, and mind case. <Link href={path}>Clear the filters</Link>
      </Empty>
    )
  }
  return (
    <Card>
      <Await loaded={useListing<Row>(name, urlState.params)}>
        {({ rows, cursor }) => (
          <>
            {rows.length ? <Table rows={rows} columns={columns} /> : emptyState(cursor !== undefined)}
            <Pager urlState={urlState} name="cursor" next={cursor} />
          </>
        )}
      </Await>
    </Card>
  )
}
