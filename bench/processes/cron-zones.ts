const ZONES = 40

let latest: { instant: number; recurrences: Daily[] } | undefined

interface Daily {
  cron: string
  timeZone: string
}

/** A daily cron recurrence with an occurrence at `instant`. `index` picks one of 40 time zones around the world. */
export function dailyAt(instant: number, index: number): Daily {
  if (latest?.instant !== instant) latest = { instant, recurrences: zones().map((zone) => dailyIn(zone, instant)) }
  return latest.recurrences[index % ZONES] as Daily
}

/** A rule with the same times as a daily cron. It began up to ten years ago, on a day that no other in its zone has. */
export function ruleFor({ cron, timeZone }: Daily, index: number): { rrule: string; start: string; timeZone: string } {
  const [minute, hour] = cron.split(' ').map(Number)
  const start = new Date(Date.UTC(2016, 0, Math.floor(index / ZONES), hour, minute)).toISOString().slice(0, 16)
  return { rrule: 'FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU', start, timeZone }
}

/** A window that is open for twelve hours around the time of a daily cron. */
export function windowFor({ cron }: Daily): { hours: string; days: string } {
  const hour = Number(cron.split(' ')[1])
  return { hours: `${(hour + 18) % 24}:00-${(hour + 6) % 24}:00`, days: 'mon-sun' }
}

function zones(): string[] {
  const all = Intl.supportedValuesOf('timeZone').filter((zone) => zone.includes('/'))
  return all.filter((_, index) => index % Math.floor(all.length / ZONES) === 0).slice(0, ZONES)
}

function dailyIn(timeZone: string, instant: number): Daily {
  const [hour, minute] = new Date(instant).toLocaleTimeString('en-GB', { timeZone }).split(':').map(Number)
  return { cron: `${minute} ${hour} * * *`, timeZone }
}
