// Only compiled, never run.

import type { Duration } from 'heart-scheduler'

declare const count: number
declare const unit: 'ms' | 's' | 'minutes' | 'hrs' | 'y'

export const simple: Duration[] = [250, '90s', '1.5h', '2 hours', `${count}m`, `${count}${unit}`, `${count} ${unit}`]
export const compound: Duration[] = ['1h30m', '1h 30m', '1m30s', '1m 30s', '1m30s500ms', '1d2h3m4s', '2 weeks 1 day']
export const spelledOut: Duration[] = ['1 hour 30 minutes', '1 hour, 30 minutes', '2 minutes and 5 seconds']
export const iso: Duration[] = ['PT15M', 'PT1H30M', 'PT0.5S', 'P1D', 'P2W', 'P1DT12H']

export const mistakes: Duration[] = [
  // @ts-expect-error No unit
  '30',
  // @ts-expect-error No unit for the minutes
  '1h30',
  // @ts-expect-error No duration
  'soon',
  // @ts-expect-error Months vary in length
  '1 month',
  // @ts-expect-error Months vary in length
  '2 months',
  // @ts-expect-error Months vary in length
  'P1M',
  // @ts-expect-error Minutes or months
  '1M',
]
