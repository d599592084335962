import { expect, test } from 'vitest'
import { count, span } from '../../dashboard/page/format.ts'
import { COUNT_CAP } from '../../events/contract/status.ts'

test('a count at the cap reads as "or more"', () => {
  expect([count(COUNT_CAP - 1, COUNT_CAP), count(COUNT_CAP, COUNT_CAP)]).toEqual(['99,999', '100,000+'])
})

test.each([
  [0, '0 ms'],
  [1000, '1s'],
  [90_000, '1m 30s'],
  [3_605_000, '1h'],
  [93_600_000, '1d 2h'],
])('%d ms reads as %s', (length, text) => {
  expect(span(length)).toBe(text)
})
