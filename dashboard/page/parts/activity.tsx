import type { VNode } from 'preact'
import type { Reply } from '../data.ts'
import { count, span } from '../format.ts'
import { Chart } from './chart.tsx'
import { Card } from './layout.tsx'

type Minute = Reply<'overview'>['minutes'][number]
type Measure = Exclude<keyof Minute, 'minute'>

const MINUTE = 60_000
const MAX_POINTS = 120
const [BLUE, GREEN, AMBER, RED, VIOLET] = ['#3b82f6', '#22a06b', '#d99a06', '#e5484d', '#8b6cf0']

const total = (minutes: Minute[], measure: Measure): number => minutes.reduce((sum, each) => sum + each[measure], 0)
const worst = (minutes: Minute[]): number => Math.max(0, ...minutes.map(({ latenessMax }) => latenessMax))
const mean = (minutes: Minute[]): number => total(minutes, 'latenessSum') / (total(minutes, 'started') || 1)

/**
 * Charts of fires, failures and lateness over the last `periodMinutes`. The Heart leaves out minutes in which nothing
 * happened, so the buckets are built from the clock and not from the data.
 */
export function Activity({ overview, periodMinutes }: { overview: Reply<'overview'>; periodMinutes: number }): VNode {
  const bucketMinutes = Math.ceil(periodMinutes / MAX_POINTS)
  const step = bucketMinutes * MINUTE
  const last = Math.floor(Date.parse(overview.now) / step)
  const first = last - Math.ceil(periodMinutes / bucketMinutes)
  const buckets = Array.from({ length: last - first + 1 }, (): Minute[] => [])
  for (const minute of overview.minutes) buckets[Math.floor(Date.parse(minute.minute) / step) - first]?.push(minute)
  const times = buckets.map((_, index) => (first + index) * step)
  const all = buckets.flat()
  const sums = (measure: Measure): number[] => buckets.map((bucket) => total(bucket, measure))
  const per = bucketMinutes === 1 ? 'per minute' : `per ${bucketMinutes} minutes`

  const charts = [
    {
      title: `Fires ${per}`,
      summary: `${count(total(all, 'fired'))} fired`,
      format: (value: number) => count(value),
      series: [
        { label: 'Fired', color: BLUE, values: sums('fired') },
        { label: 'Completed', color: GREEN, values: sums('completed') },
      ],
    },
    {
      title: `Failures ${per}`,
      summary: `${count(total(all, 'failed'))} failed`,
      format: (value: number) => count(value),
      series: [
        { label: 'Failed', color: RED, values: sums('failed') },
        { label: 'Refused', color: VIOLET, values: sums('refused') },
        { label: 'Skipped', color: AMBER, values: sums('skipped') },
      ],
    },
    {
      title: 'Lateness',
      summary: `${span(mean(all))} on average`,
      format: span,
      series: [
        { label: 'Worst', color: AMBER, values: buckets.map(worst) },
        { label: 'Mean', color: BLUE, values: buckets.map(mean) },
      ],
    },
  ]
  return (
    <div class="grid thirds">
      {charts.map(({ title, ...chart }) => (
        <Card key={title} title={title} aside={<span class="muted">{chart.summary}</span>}>
          <Chart times={times} {...chart} />
        </Card>
      ))}
    </div>
  )
}
