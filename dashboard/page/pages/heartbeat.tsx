import type { VNode } from 'preact'
import { Link } from 'wouter-preact'
import { type Reply, useRead, withQuery } from '../data.ts'
import { span } from '../format.ts'
import { ActionButton } from '../parts/action.tsx'
import { Pager } from '../parts/filters.tsx'
import { Badge, commonDetails } from '../parts/labels.tsx'
import { Await, Card, DetailList, Empty, Heading, InputCard } from '../parts/layout.tsx'
import { Time } from '../parts/time.tsx'
import { Timeline } from '../parts/timeline.tsx'
import { useUrlState } from '../url-state.ts'

type HeartbeatProps = { heartbeat: NonNullable<Reply<'heartbeat'>['heartbeat']> }

export function Heartbeat(): VNode {
  const urlState = useUrlState('id', 'before')
  const { id = '' } = urlState.params
  const loaded = useRead('heartbeat', urlState.params)
  const state = loaded.data?.heartbeat?.state
  return (
    <>
      <Heading kind="Heartbeat" title={id} badge={loaded.data && <Badge label={state ?? 'gone'} />}>
        {state && state !== 'ended' && <ActionButton action={state === 'paused' ? 'resume' : 'pause'} id={id} />}
        {state && <ActionButton action="trigger" id={id} />}
        {state && <ActionButton action="cancel" id={id} />}
      </Heading>
      <Await loaded={loaded}>
        {({ heartbeat, history, before }) => (
          <div class="grid detail">
            <div class="stack">
              {heartbeat ? (
                <>
                  <Schedule heartbeat={heartbeat} />
                  <Details heartbeat={heartbeat} />
                  <InputCard input={heartbeat.input} />
                </>
              ) : (
                <Card>
                  <Empty title="No longer stored">It was cancelled, or was a one-shot and has fired.</Empty>
                </Card>
              )}
            </div>
            <Card title="Timeline" aside={<Link href={withQuery('/runs', { heartbeatId: id })}>Its runs</Link>}>
              {history.length ? (
                <Timeline history={history} />
              ) : (
                <Empty title="No history">The log holds no event of this heartbeat.</Empty>
              )}
              <Pager urlState={urlState} name="before" next={before?.toString()} />
            </Card>
          </div>
        )}
      </Await>
    </>
  )
}

function Schedule({ heartbeat: { words, windowWords, recurrence, coming, state, spread } }: HeartbeatProps): VNode {
  return (
    <Card title="Schedule" aside={recurrence && 'cron' in recurrence && <code>{recurrence.cron}</code>}>
      <p class="words">{words}</p>
      {windowWords && <p>{windowWords}</p>}
      <ol class="coming" aria-label="Next times">
        {coming.map((time) => (
          <li key={time}>
            <Time at={time} full />
          </li>
        ))}
      </ol>
      {state === 'paused' && <p class="note">It does not fire until it is resumed.</p>}
      {state === 'ended' && <p class="note">It has ended, and does not fire again.</p>}
      {coming.length > 1 && spread && <p class="note">Its spread may delay each by up to {duration(spread)}.</p>}
    </Card>
  )
}

function duration(value: string | number | undefined): string | undefined {
  return typeof value === 'number' ? span(value) : value
}

function Details({ heartbeat }: HeartbeatProps): VNode {
  return (
    <Card title="Details">
      <DetailList
        of={{
          ...commonDetails('/heartbeats', heartbeat),
          'If missed': heartbeat.missed,
          'On overlap': heartbeat.overlap,
          'Max lateness': duration(heartbeat.maxLateness),
          Spread: duration(heartbeat.spread),
          Until: heartbeat.until && <Time at={heartbeat.until} full />,
          'Max fires': heartbeat.maxFires,
          'Failures to pause': heartbeat.pauseAfterFailures,
          'Run budget': heartbeat.budget?.runs,
          'Cost budget': heartbeat.budget?.cost,
        }}
      />
    </Card>
  )
}
