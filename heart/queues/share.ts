/** A job or a key that has runs to start. */
export interface Contender {
  readonly priority: number
  readonly running: number
  /** When it last got a slot, as a number that only grows. */
  readonly served: number
  /** The most slots that it can use now. */
  readonly room: number
}

/**
 * Decides who gets each of `slots` free slots, in order. Each slot goes to the highest priority; among equals, to the
 * one with the fewest running; and then to the one served longest ago.
 *
 * Merely taking turns would not be fair: a tenant whose runs last a minute would soon hold nearly all the slots
 * against one whose runs last a second.
 */
export function share<Who extends Contender>(slots: number, contenders: Who[]): Who[] {
  const waiting = contenders
    .map((who) => ({ who, priority: who.priority, running: who.running, room: who.room }))
    .filter(({ room }) => room > 0)
    .sort((a, b) => b.priority - a.priority || a.running - b.running || a.who.served - b.who.served)
  const picks: Who[] = []
  /** Those who got a slot in the last round and can use another. They have the same priority and number running. */
  let served: typeof waiting = []
  for (let next = 0; picks.length < slots; ) {
    const leader = served[0] ?? waiting[next]
    if (!leader) break
    const from = next
    while (waiting[next]?.priority === leader.priority && waiting[next]?.running === leader.running) next++
    const round = [...waiting.slice(from, next), ...served].slice(0, slots - picks.length)
    for (const entry of round) {
      picks.push(entry.who)
      entry.running++
      entry.room--
    }
    served = round.filter(({ room }) => room > 0)
  }
  return picks
}
