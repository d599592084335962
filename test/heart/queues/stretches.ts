/** The most of these times that fall into any one stretch of this length. */
export function mostInAnyStretch(times: number[], length: number): number {
  const sorted = times.toSorted((a, b) => a - b)
  let most = 0
  let first = 0
  for (const [index, time] of sorted.entries()) {
    while (sorted[first] + length <= time) first++
    most = Math.max(most, index - first + 1)
  }
  return most
}
