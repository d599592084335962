const ZONES = 40

let latest: { instant: number; recurrences: Daily[] } | undefined

interface Daily {
  cron: string
  timeZone: string
}

/** A daily cron recurrence with an occurrence at `instant`. `index` picks one of 40 time zones around the world. */
export function dailyAt(instant: number, index: number): Daily | undefined {
  if (latest?.instant !== instant) latest = { instant, recurrences: zones().map((zone) => dailyIn(zone, instant)) }
  return latest.recurrences[index % ZONES]
}

function zones(): string[] {
  const all = Intl.supportedValuesOf('timeZone').filter((zone) => zone.includes('/'))
  return all.filter((_, index) => index % Math.floor(all.length / ZONES) === 0).slice(0, ZONES)
}

function dailyIn(timeZone: string, instant: number): Daily {
  const [hour, minute] = new Date(instant).toLocaleTimeString('en-GB', { timeZone }).split(':').map(Number)
  return { cron: `${minute} ${hour} * * *`, timeZone }
}
