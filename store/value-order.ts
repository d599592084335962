import type { Value } from './store.ts'

/**
 * Orders numbers by size and text by its UTF-8 bytes, as the SQL stores do. `-Infinity` sorts before all text and
 * `Infinity` after it, so they serve as open bounds for both types.
 */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0
  if (typeof a === 'number') return typeof b === 'number' ? a - b : a
  if (typeof b === 'number') return -b
  const shared = Math.min(a.length, b.length)
  for (let at = 0; at < shared; at++) {
    // Compare code points: `<` compares UTF-16 units, and would sort an emoji before U+E000, unlike UTF-8.
    if (a.charCodeAt(at) !== b.charCodeAt(at)) return (a.codePointAt(at) ?? 0) - (b.codePointAt(at) ?? 0)
  }
  return a.length - b.length
}
