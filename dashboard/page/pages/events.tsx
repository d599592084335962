import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import type { EventRow } from '../../rows.ts'
import { type Json, type Params, withQuery } from '../data.ts'
import { counted, eventName, timeOfDay } from '../format.ts'
import { useEvents } from '../live.ts'
import { Field, Tabs } from '../parts/filters.tsx'
import { Badge, IdLink } from '../parts/labels.tsx'
import { Card, Empty, Heading } from '../parts/layout.tsx'
import { useUrlState } from '../url-state.ts'

type Line = Json<EventRow> & { key: number }

const MAX_LINES = 200

export function Events(): VNode {
  const urlState = useUrlState('search', 'only')
  const [frozen, setFrozen] = useState(false)
  return (
    <>
      <Heading title="Events">
        <Tabs
          urlState={urlState}
          name="only"
          label="Kind"
          tabs={[{ label: 'all' }, { label: 'problems', value: 'problems' }]}
        />
        <button type="button" onClick={() => setFrozen(!frozen)}>
          {frozen ? 'Follow' : 'Freeze'}
        </button>
      </Heading>
      <search>
        <Field urlState={urlState} name="search" label="Id, job, user or text" />
      </search>
      <Feed key={withQuery('', urlState.params)} filter={urlState.params} frozen={frozen} />
    </>
  )
}

function Feed({ filter, frozen }: { filter: Params; frozen: boolean }): VNode {
  const [feed, setFeed] = useState({ lines: [] as Line[], seen: 0, omitted: 0 })
  const connected = useEvents(filter, ({ events, omitted }) =>
    setFeed(({ lines, seen, omitted: before }) => ({
      lines: [...events.map((event, index) => ({ ...event, key: seen + index })).reverse(), ...lines].slice(
        0,
        MAX_LINES,
      ),
      seen: seen + events.length,
      omitted: before + omitted,
    })),
  )
  const shown = useRef(feed.lines)
  if (!frozen) shown.current = feed.lines
  const omitted = feed.omitted ? `, ${counted(feed.omitted, 'more event')} came too fast to show` : ''
  return (
    <Card
      title={frozen ? 'Frozen' : 'Newest first'}
      aside={
        <span class="muted">
          {counted(feed.seen, 'event')}
          {omitted}
        </span>
      }
    >
      {shown.current.length ? (
        <ol class="events">
          {shown.current.map(({ key, at, type, message, heartbeatId, runId }) => (
            <li key={key}>
              <time dateTime={at} title={at}>
                {timeOfDay.format(Date.parse(at))}
              </time>
              <Badge label={eventName(type)} />
              <p>{message}</p>
              <span>
                {heartbeatId ? <IdLink to="heartbeat" id={heartbeatId} /> : runId && <IdLink to="run" id={runId} />}
              </span>
            </li>
          ))}
        </ol>
      ) : (
        <Empty title={connected ? 'Listening' : 'Connecting…'}>
          Events appear here as they happen. For what happened earlier, open a heartbeat’s timeline.
        </Empty>
      )}
    </Card>
  )
}
