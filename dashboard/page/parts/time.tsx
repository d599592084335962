import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { dateAndTime, relative } from '../format.ts'

/** Shows a time relative to now, such as "5m ago", updated every second. `full` puts the date and time before it. */
export function Time({ at, full }: { at: string | undefined; full?: boolean }): VNode {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  if (!at) return <span class="muted">–</span>
  const time = Date.parse(at)
  const distance = relative(time, Date.now())
  return (
    <time dateTime={at} title={full ? at : dateAndTime.format(time)}>
      {full ? (
        <>
          <span>{dateAndTime.format(time)}</span> <span class="muted">{distance}</span>
        </>
      ) : (
        <span>{distance}</span>
      )}
    </time>
  )
}
