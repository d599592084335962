import { expect, test } from 'vitest'
import { MAX_INPUT_BYTES } from '../../../events/contract/limits.ts'
import { json } from '../../../events/contract/values.ts'

const LONGEST_NUMBER = -0.0000012345678901234567

test.each([
  ['escaped text', (count) => '\u0001'.repeat(count)],
  ['an escaped key', (count) => ({ ['\u0001'.repeat(count)]: 0 })],
  ['long numbers', (count) => Array(count).fill(LONGEST_NUMBER)],
  ['holes', (count) => Array(count)],
  ['empty objects', (count) => Array(count).fill({})],
  ['what toJSON returns', (count) => [{ toJSON: () => 'x'.repeat(count) }]],
])('an input of %s is accepted up to the limit, and refused past it', (_kind, make) => {
  const bytesOf = (count) => Buffer.byteLength(JSON.stringify(make(count)))
  const most = 1 + Math.floor((MAX_INPUT_BYTES - bytesOf(1)) / (bytesOf(2) - bytesOf(1)))
  expect([most, most + 1].map((count) => json.safeParse(make(count)).success)).toEqual([true, false])
})
