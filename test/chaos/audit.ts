import type { Entry } from './records.ts'

export interface Findings {
  acknowledged: number
  /** Requests whose outcome is unknown because of an outage. Each may have run once, or not at all. */
  unknown: number
  /** Occurrences whose run finished. */
  finished: number
  /** Executions of a run after its first, which at-least-once allows. A saga's replays are not counted. */
  repeats: number
  /** Steps that were saved. */
  steps: number
  /**
   * The keys that break a guarantee, by kind of violation. A step is `redone` if it ran after a handler had been given its
   * result. A step or message has `diverged` if handlers were given different values, or not the one that was sent.
   */
  violations: Record<'lost' | 'doubled' | 'unfinished' | 'stale' | 'redone' | 'diverged', string[]>
}

/**
 * Checks Heart's guarantees against what the producer and the workers recorded, and relies on nothing that a Heart
 * reports. Entries may be added in any order.
 */
export class Audit {
  /** The keys that were acknowledged and have not finished. */
  readonly outstanding = new Set<string>()
  readonly #entries = new Map<string, Entry[]>()

  add(entry: Entry): void {
    const { key } = entry
    this.#entries.set(key, [...(this.#entries.get(key) ?? []), entry])
    if (this.find(key, 'finished')) this.outstanding.delete(key)
    else if (entry.type === 'acknowledged') this.outstanding.add(key)
  }

  find(key: string, type: Entry['type']): Entry | undefined {
    return this.#entries.get(key)?.find((entry) => entry.type === type)
  }

  findings(): Findings {
    const violations: Findings['violations'] = {
      lost: [],
      doubled: [],
      unfinished: [],
      stale: [],
      redone: [],
      diverged: [],
    }
    const findings = { acknowledged: 0, unknown: 0, finished: 0, repeats: 0, steps: 0, violations }
    for (const [key, entries] of this.#entries) {
      const count = (type: Entry['type']): number => entries.filter((entry) => entry.type === type).length
      const runIds = new Set(entries.flatMap(({ runId }) => runId ?? []))
      for (const type of ['acknowledged', 'unknown', 'finished'] as const) if (count(type)) findings[type]++
      if (!entries.some(({ job }) => job === 'saga')) findings.repeats += Math.max(0, count('started') - runIds.size)
      if (count('acknowledged') && !count('started')) violations.lost.push(key)
      if (runIds.size > 1) violations.doubled.push(key)
      if (count('started') && !count('finished')) violations.unfinished.push(key)
      if (count('stale') && runIds.size) violations.stale.push(key)
      const seen = entries.filter(({ type }) => type === 'seen')
      const savedBy = Math.min(...seen.flatMap(({ at }) => at ?? []))
      if (count('stepped') && seen.length) findings.steps++
      if (entries.some(({ type, at = 0 }) => type === 'stepped' && at > savedBy)) violations.redone.push(key)
      if (new Set(seen.map(({ value }) => value)).size > 1) violations.diverged.push(key)
    }
    return findings
  }
}

/** One line for each kind of violation that was found, with its count and its first five keys. */
export function brokenPromises({ violations }: Findings): string[] {
  return Object.entries(violations)
    .filter(([, keys]) => keys.length)
    .map(([kind, keys]) => `${keys.length} ${kind}: ${keys.slice(0, 5).join(', ')}`)
}
