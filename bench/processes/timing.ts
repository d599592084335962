/** Returns a wall clock like `Date.now()`, with fractions of a millisecond. It is calibrated as `Date.now()` ticks. */
export function preciseClock(): () => number {
  // If the process is descheduled during a sample, that sample's offset comes out too small. So take the largest.
  const offset = Math.max(...Array.from({ length: 5 }, offsetAtNextTick))
  return () => performance.now() + offset
}

function offsetAtNextTick(): number {
  const start = Date.now()
  let now = start
  while (now === start) now = Date.now()
  return now - performance.now()
}

/** The nearest-rank quantile. A `share` of 0.99 gives the p99. */
export function quantile(values: number[], share: number): number {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(values.length * share) - 1)] ?? Number.NaN
}

export function median(values: number[]): number {
  return (
    (quantile(values, 0.5) -
      quantile(
        values.map((value) => -value),
        0.5,
      )) /
    2
  )
}
