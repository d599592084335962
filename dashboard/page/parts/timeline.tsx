import type { VNode } from 'preact'
import type { Reply } from '../data.ts'
import { counted, dateAndTime, eventName } from '../format.ts'
import { Badge, IdLink, toneOf } from './labels.tsx'
import { Time } from './time.tsx'

type Entry = Reply<'heartbeat'>['history'][number]

/** An entry's label: for a fire, the state of its run; otherwise the event's name. */
function outcomeOf({ run, type }: Entry): string {
  return run?.state ?? eventName(type)
}

/**
 * Rewrites the ISO time in a message into the browser's zone. Only a time before the first quote or colon is rewritten,
 * because the text after those may come from a user.
 */
function inLocalTime(message: string): string {
  return message.replace(/(?<=^[^":]*)\d{4}-\d\d-\d\dT[\d:.]+Z/, (instant) => dateAndTime.format(Date.parse(instant)))
}

/** A heartbeat's history, newest first, under a strip that shows its occurrences at a glance. */
export function Timeline({ history }: { history: Entry[] }): VNode {
  const occurrences = history.filter(({ scheduledFor }) => scheduledFor).reverse()
  return (
    <>
      {occurrences.length > 1 && (
        <div class="strip" aria-hidden="true">
          {occurrences.map((entry) => (
            <span
              key={entry.seq}
              class={toneOf(outcomeOf(entry))}
              title={`${dateAndTime.format(Date.parse(entry.scheduledFor ?? entry.at))}: ${outcomeOf(entry)}`}
            />
          ))}
        </div>
      )}
      <ol class="events">
        {history.map((entry) => (
          <li key={entry.seq}>
            <Time at={entry.at} />
            <Badge label={outcomeOf(entry)} />
            <div>
              <p class="sentence">{inLocalTime(entry.message)}</p>
              {entry.run?.error && <p class={entry.run.state === 'failed' ? 'error' : 'muted'}>{entry.run.error}</p>}
            </div>
            <span class="muted">
              {(entry.run?.attempts ?? 0) > 1 && `${counted(entry.run?.attempts ?? 0, 'attempt')} · `}
              {entry.runId && <IdLink to="run" id={entry.runId} />}
            </span>
          </li>
        ))}
      </ol>
    </>
  )
}
