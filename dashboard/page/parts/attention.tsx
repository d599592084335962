import type { VNode } from 'preact'
import { Link } from 'wouter-preact'
import { blockerInWords } from '../../../stethoscope/blocker-in-words.ts'
import { type Concern, concernsOf } from '../../../stethoscope/concerns.ts'
import { type Reply, withQuery } from '../data.ts'
import { counted, span } from '../format.ts'
import type { Tone } from './labels.tsx'
import { Card } from './layout.tsx'

interface ConcernText {
  text: string
  advice: string
  href?: string
}

const MAX_SHOWN = 8

function describeConcern(concern: Concern, countCap: number): ConcernText {
  switch (concern.kind) {
    case 'no-heart':
      return { text: 'No Heart is running', advice: 'Nothing fires until heart serve starts.' }
    case 'firing-behind':
      return { text: `Firing is ${span(concern.lateness)} behind`, advice: 'Check the Heart’s log and its store.' }
    case 'refused':
      return {
        text: `${counted(concern.count, 'refused fire')} in the last hour`,
        advice: 'The Heart’s log names each heartbeat, whose page says why.',
      }
    case 'failed':
      return {
        text: counted(concern.count, 'failed run', countCap),
        advice: 'Read why, and retry.',
        href: '/runs?state=failed',
      }
    case 'paused':
      return {
        text: counted(concern.count, 'paused heartbeat', countCap),
        advice: 'No firing until resumed.',
        href: '/heartbeats?state=paused',
      }
    case 'job': {
      const { name, served, paused, backlog, lateness, blockedBy } = concern
      const cause = blockedBy && blockedBy.reason !== 'worker' ? ` for ${blockerInWords(blockedBy)}` : ''
      const state = paused ? 'paused' : `${span(lateness)} behind`
      const idle = served ? 'Its runs will wait until it is resumed.' : 'Its runs will wait until one starts.'
      return {
        text: served ? `${name} is ${state}` : `No worker serves ${name}`,
        advice: backlog ? `${counted(backlog, 'run', countCap)} waiting${cause}.` : idle,
        href: withQuery('/runs', { job: name, state: 'pending' }),
      }
    }
    case 'sink':
      return {
        text: `Sink ${concern.name} is ${counted(concern.lag, 'event')} behind`,
        advice: concern.attached ? 'It is slower than the log.' : 'It is not attached.',
      }
  }
}

export function Attention({ status }: { status: Reply<'status'> }): VNode {
  const concerns = concernsOf(status).map((concern): ConcernText & { tone: Tone } => ({
    tone: concern.urgent ? 'bad' : 'warn',
    ...describeConcern(concern, status.countCap),
  }))
  const hidden = concerns.length - MAX_SHOWN
  if (!concerns.length)
    concerns.push({ tone: 'good', text: 'All is well', advice: 'Nothing is failed, refused, late or paused.' })
  return (
    <Card title="Needs attention" aside={hidden > 0 && <span class="muted">and {hidden} more</span>}>
      <ul class="concerns">
        {concerns.slice(0, MAX_SHOWN).map(({ tone, text, advice, href }) => (
          <li key={text}>
            <span class={`dot ${tone}`} />
            <strong>{href ? <Link href={href}>{text}</Link> : text}</strong>
            <span class="muted">{advice}</span>
          </li>
        ))}
      </ul>
    </Card>
  )
}
