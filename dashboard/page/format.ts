const UNITS: [name: string, length: number][] = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
]

/** Formats milliseconds in their two largest units, such as "2h 5m". */
export function span(length: number): string {
  if (length < 1000) return `${Math.round(length)} ms`
  const index = UNITS.findIndex(([, unit]) => length >= unit)
  let left = length
  return UNITS.slice(index, index + 2)
    .flatMap(([name, unit]) => {
      const whole = Math.floor(left / unit)
      left %= unit
      return whole ? `${whole}${name}` : []
    })
    .join(' ')
}

export function relative(time: number, now: number): string {
  if (Math.abs(time - now) < 1000) return 'now'
  return time > now ? `in ${span(time - now)}` : `${span(now - time)} ago`
}

export const dateAndTime = new Intl.DateTimeFormat(undefined, {
  year: 'numeric',
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
  timeZoneName: 'short',
})
export const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
export const minuteOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' })

/** Formats a count. The Heart stops counting at `cap`, so a count that reached the cap gets a "+". */
export function count(value: number, cap = Number.POSITIVE_INFINITY): string {
  return `${value.toLocaleString('en')}${value >= cap ? '+' : ''}`
}

export function counted(value: number, noun: string, cap?: number): string {
  return `${count(value, cap)} ${noun}${value === 1 ? '' : 's'}`
}

/** An event's type as a label: "HeartbeatFireFailed" is "fire failed". */
export function eventName(type: string): string {
  if (type === 'CancelHeartbeat') return 'cancelled'
  return type
    .replace(/^Heartbeat/, '')
    .replace(/^Job/, 'Run')
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()
}
