import { median } from './processes/timing.ts'

/** A count has the unit `''`. */
export type Unit = '/s' | 'ms' | 'MB' | '%' | '×' | ''
export type Target = { atLeast: number } | { atMost: number }

export interface Figure {
  label: string
  value: number
  unit: Unit
  /** The individual measurements that `value` summarizes. */
  samples?: number[]
  target?: Target
  /** Whether the chart draws this figure as a bar. */
  charted?: boolean
}

export function medianOf(label: string, samples: number[], unit: Unit, target?: Target): Figure {
  return { label, value: median(samples), unit, samples, target }
}

export function worstOf(label: string, samples: number[], unit: Unit, target?: Target): Figure {
  return { label, value: Math.max(...samples), unit, samples, target }
}

export function ratio(label: string, own: Figure, other: Figure, target?: Target): Figure {
  return { label, value: own.value / other.value, unit: '×', target }
}

/** A count of something that should never happen. */
export function mishaps(label: string, count: number): Figure {
  return { label, value: count, unit: '', target: { atMost: 0 } }
}

export function isMet(value: number, target: Target): boolean {
  return 'atLeast' in target ? value >= target.atLeast : value <= target.atMost
}

export function amount(value: number, unit: Unit): string {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 }
  return Number(value).toLocaleString('en', digits) + (unit === 'ms' || unit === 'MB' ? ` ${unit}` : unit)
}

export const COLUMNS = ['Figure', 'Range', 'Target', 'Result']

/** A figure's table row: its label, then one cell for each of `COLUMNS`. */
export function cellsOf({ label, value, unit, samples = [], target }: Figure): string[] {
  const show = (number: number): string => amount(number, unit)
  const range = samples.length > 1 ? `${show(Math.min(...samples))} to ${show(Math.max(...samples))}` : ''
  if (!target) return [label, show(value), range, '', '']
  const bound = 'atLeast' in target ? `≥ ${show(target.atLeast)}` : `≤ ${show(target.atMost)}`
  return [label, show(value), range, bound, isMet(value, target) ? 'met' : 'missed']
}
