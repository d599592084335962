import type { VNode } from 'preact'
import { type Reply, useRead } from '../data.ts'
import { span } from '../format.ts'
import { ActionButton } from '../parts/action.tsx'
import { Badge, commonDetails, IdLink } from '../parts/labels.tsx'
import { Await, Card, DetailList, Heading, InputCard } from '../parts/layout.tsx'
import { Time } from '../parts/time.tsx'
import { useUrlState } from '../url-state.ts'

export function Run(): VNode {
  const { id = '' } = useUrlState('id').params
  const loaded = useRead('run', { id })
  const state = loaded.data?.run.state
  return (
    <>
      <Heading kind="Run" title={id} badge={state && <Badge label={state} />}>
        {state === 'failed' && <ActionButton action="retry" id={id} look="primary" />}
      </Heading>
      <Await loaded={loaded}>
        {({ run }) => (
          <div class="grid detail error-first">
            <Details run={run} />
            <div class="stack">
              <ErrorCard run={run} />
              {run.result !== undefined && (
                <Card title="Result">
                  <pre>{JSON.stringify(run.result, null, 2)}</pre>
                </Card>
              )}
              <InputCard input={run.input} />
            </div>
          </div>
        )}
      </Await>
    </>
  )
}

function ErrorCard({ run: { state, error } }: Reply<'run'>): VNode | null {
  if (!error) return null
  const isFinal = state === 'failed' || state === 'cancelled'
  return (
    <Card
      title={isFinal ? `Why it ${state === 'failed' ? 'failed' : 'was cancelled'}` : 'Last error'}
      aside={error.code && <code>{error.code}</code>}
    >
      <p class={`words ${state === 'failed' ? 'error' : ''}`}>{error.message}</p>
      {error.cause && <pre>Caused by: {error.cause}</pre>}
      {error.stack && <pre class="muted">{error.stack}</pre>}
    </Card>
  )
}

function Details({ run }: Reply<'run'>): VNode {
  const { startedAt, endedAt, heartbeatId, parentId, waiting } = run
  return (
    <Card title="Details">
      <DetailList
        of={{
          ...commonDetails('/runs', run),
          Heartbeat: heartbeatId && <IdLink to="heartbeat" id={heartbeatId} />,
          Attempts: run.attempts,
          Scheduled: <Time at={run.scheduledFor} full />,
          Parent: parentId && <IdLink to="run" id={parentId} />,
          Due: !waiting && run.dueAt !== run.scheduledFor && <Time at={run.dueAt} full />,
          'Waits for': waiting?.map(({ kind, name, until }) => (
            <div key={`${kind} ${name}`}>
              {kind} <code>{name}</code>
              {until && (
                <>
                  , until <Time at={until} full />
                </>
              )}
            </div>
          )),
          Started: startedAt && <Time at={startedAt} full />,
          Ended: endedAt && <Time at={endedAt} full />,
          Took: startedAt && endedAt && span(Date.parse(endedAt) - Date.parse(startedAt)),
        }}
      />
    </Card>
  )
}
