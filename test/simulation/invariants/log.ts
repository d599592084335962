import type { Evidence } from './evidence.ts'

/** A sink may save an event twice after a crash, but must never save an event before all the earlier ones. */
export function* sinkSawEverything({ log, saved }: Evidence) {
  const hole = log.findIndex(({ seq }, index) => seq !== index + 1)
  if (hole >= 0) yield `The log has event ${log[hole].seq} in place ${hole + 1}.`
  let reached = 0
  for (const { seq, message } of saved) {
    if (seq > reached + 1) yield `The sink saved event ${seq} when it had only those up to ${reached}.`
    if (message !== log[seq - 1]?.message) yield `The sink's event ${seq} differs from the log's: ${message}.`
    reached = Math.max(reached, seq)
  }
  if (reached !== log.length) yield `The sink saved ${reached} events, and the log has ${log.length}.`
}
