import type { Plan } from '../../events/contract/plan.ts'
import { afterPendingIo, type Clock } from '../../events/runtime/clock.ts'
import { expansions } from '../timing/rule-years.ts'
import { seriesOf } from '../timing/series.ts'

type Planned = Pick<Plan, 'recurrence'>

/** The places in which a checked request can have a recurrence. */
interface Carrier extends Planned {
  request?: Planned
  jobs?: { recurring?: Planned }[]
}

function rulesIn(request: unknown): NonNullable<Plan['recurrence']>[] {
  const { recurrence, request: row, jobs = [] } = request as Carrier
  if (!recurrence && !row && !jobs.length) return []
  const all = [recurrence, row?.recurrence, ...jobs.map(({ recurring }) => recurring?.recurrence)]
  return all.flatMap((one) => (one && 'rrule' in one ? one : []))
}

/**
 * Reads the calendar rules of some requests before they enter a turn. A new kind of rule can take tens of
 * milliseconds, so other work goes on after each such. The turn then finds the result or the refusal
 * in the cache. Returns no promise if there is no rule, so that other requests keep their order of arrival.
 */
export function readRulesFirst(requests: unknown[], clock: Clock): Promise<void> | undefined {
  const rules = requests.flatMap(rulesIn)
  return rules.length ? readEach(rules, clock) : undefined
}

async function readEach(rules: NonNullable<Plan['recurrence']>[], clock: Clock): Promise<void> {
  for (const rule of rules) {
    const before = expansions
    try {
      seriesOf(rule)
      if (expansions === before) continue
    } catch {}
    await afterPendingIo(clock)
  }
}
