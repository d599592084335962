import ms, { type StringValue } from 'ms'

type Word = 'millisecond' | 'msec' | 'second' | 'sec' | 'minute' | 'min' | 'hour' | 'hr' | 'day' | 'week' | 'year'
type Unit = 'ms' | 's' | 'm' | 'h' | 'd' | 'w' | 'y' | Word | `${Word}s`
type Amount = `${number}` | `${number} `

/** A number and one unit, such as `'90s'` or `'2 hours'`. */
export type SimpleDuration = `${Amount}${Unit}`

/** A bare `m` has to be followed by a number, or `'2 months'` would fit. */
type CompoundDuration =
  `${Amount}${'y' | 'w' | 'd' | 'h' | 'min' | 's' | `m${number}s`}${string}${Unit}` | `${Amount}m${number}${Unit}`

type IsoDuration = `P${number}${'W' | 'D'}` | `P${'' | `${number}D`}T${number}${'H' | 'M' | 'S'}${string}`

export type DurationText = SimpleDuration | CompoundDuration | IsoDuration

const NUMBER = String.raw`\d+(?:\.\d+)?|\.\d+`
const PART = new RegExp(`(${NUMBER}) *([a-z]+)`, 'gi')
const PARTS = new RegExp(`^${PART.source}(?:,? *(?:and +)?${PART.source})*$`, 'i')

/** Years and months may be present only as zero, as some serialisers write every field. */
const ISO = new RegExp(
  '^P(?!$)(?:0+Y)?(?:0+M)?(?:(n)W)?(?:(n)D)?(?:T(?!$)(?:(n)H)?(?:(n)M)?(?:(n)S)?)?$'.replaceAll('n', NUMBER),
  'i',
)
const ISO_UNITS = ['w', 'd', 'h', 'm', 's'] as const

/** The same limit as the `ms` library's. It keeps the patterns here quick on any input. */
const MAX_LENGTH = 100
const MONTHS = /\d *(mo|mos|mons?|mths?|months?)(?![a-z])|^P[^T]*[YM]/i
/** A capital M, or an m that follows years, is how many people write months. */
const MONTHS_OR_MINUTES = /\d *(M|[yY][a-zA-Z]*[, ]*(and +)?[\d.]+ *m)(?![a-zA-Z])/

/** The ms in text that is a number and one unit in lower case. For any other text, `undefined`. */
export function simpleLength(text: string): number | undefined {
  return /^[\d.]+ ?[a-z]+$/.test(text) ? ms(text as SimpleDuration) : undefined
}

/** The ms in a duration that has several units or is in ISO 8601 form. For text that is no duration, NaN. */
export function compoundLength(text: string): number {
  const length = text.length <= MAX_LENGTH ? (isoLength(text.trim()) ?? partsLength(text.trim())) : Number.NaN
  // Drop the error of binary fractions, which would make 1.1 hours a little more than 66 minutes.
  return Number(length.toPrecision(15))
}

function isoLength(text: string): number | undefined {
  const amounts = ISO.exec(text.replace(',', '.'))?.slice(1)
  return amounts && ISO_UNITS.reduce((sum, unit, index) => sum + Number(amounts[index] ?? 0) * ms(`1${unit}`), 0)
}

function partsLength(text: string): number {
  if (!PARTS.test(text) || MONTHS_OR_MINUTES.test(text)) return Number.NaN
  let length = 0
  let previousUnit = Number.POSITIVE_INFINITY
  for (const [, amount, name] of text.matchAll(PART)) {
    const unit: number | undefined = ms(`1${name}` as StringValue)
    // Units must come largest first. In "1m 2d", the m is more likely a month than a minute.
    if (unit === undefined || unit >= previousUnit) return Number.NaN
    length += Number(amount) * unit
    previousUnit = unit
  }
  return length
}

/** Writes whole ms in the largest unit that divides them. */
export function asSimpleDuration(length: number): SimpleDuration {
  const unit = (['d', 'h', 'm', 's'] as const).find((unit) => length % ms(`1${unit}`) === 0) ?? 'ms'
  return `${length / ms(`1${unit}`)}${unit}`
}

/** Why a value is not a duration, and what to write instead. */
export function whyNoDuration(value: unknown): string {
  const examples = '"90s", "2 hours", "1h30m" (largest unit first) or "PT15M"'
  if (typeof value !== 'string') return `must be milliseconds, zero or more, or text such as ${examples}`
  const text = value.slice(0, MAX_LENGTH).trim()
  if (/^[\d.]+$/.test(text)) return 'has no unit. Give a number and one unit, such as "30s" or "30m"'
  if (MONTHS.test(text) && /\d/.test(text))
    return 'counts calendar months or years, which vary in length. Give days, such as "30d", or repeat on a cron pattern such as "@monthly"'
  if (!/^P/i.test(text) && MONTHS_OR_MINUTES.test(text))
    return 'could mean minutes or months. Write "min" for minutes, or give months as days, such as "30d"'
  return `must be a duration such as ${examples}`
}
