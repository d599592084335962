import { iso } from '../../../events/contract/time.ts'
import { isOpen } from '../windows.ts'
import type { Evidence } from './evidence.ts'

/** Nothing but a trigger fires while its window is closed. A calendar may change in the same commit, before or after. */
export function* nothingFiresOutsideItsWindow({ commits }: Evidence) {
  for (const [index, { events, now, holidays }] of commits.entries()) {
    for (const { type, seq, heartbeat, triggeredBy } of events) {
      if (type !== 'HeartbeatFired' || triggeredBy || !heartbeat.window) continue
      if (![holidays, commits[index - 1].holidays].some((dates) => isOpen(heartbeat.window, dates, now)))
        yield `Event ${seq} fired at ${iso(now)}, outside ${JSON.stringify(heartbeat.window)}.`
    }
  }
}
