import { DAY, HOUR, MINUTE, SECOND } from './time.ts'

const UNITS = [
  ['year', 365 * DAY],
  ['day', DAY],
  ['hour', HOUR],
  ['minute', MINUTE],
  ['second', SECOND],
] as const

/** Rounds milliseconds to the largest unit that fits at least twice, so that 90 minutes do not read as 2 hours. */
export function roundToUnit(ms: number): [number, Intl.RelativeTimeFormatUnit] {
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= 2 * size) ?? ['second', SECOND]
  return [Math.round(ms / size), unit]
}

/** A rounded duration, such as "250 ms" or "3 days". */
export function roughDuration(ms: number): string {
  return ms < SECOND ? `${Math.round(ms)} ms` : amount(...roundToUnit(ms))
}

/** A duration in the largest unit that divides it, such as "90 minutes". Years are not used, as their length varies. */
export function exactDuration(ms: number): string {
  const [unit, size] = UNITS.slice(1).find(([, size]) => ms % size === 0) ?? ['millisecond', 1]
  return amount(ms / size, unit)
}

/** By unit. Making a format takes far longer than using it, and every late fire's message needs one. */
const formats: Record<string, Intl.NumberFormat> = {}

function amount(value: number, unit: string): string {
  formats[unit] ??= new Intl.NumberFormat('en', { style: 'unit', unit, unitDisplay: 'long' })
  return formats[unit].format(value)
}
