import { expect, test } from 'vitest'
import { gapFor, postponeStart } from '../../../heart/queues/start-log.ts'

test('more late starts than the limit are spread over less than one period', () => {
  const log = []
  for (let count = 0; count < 10; count++) postponeStart(log, 0, 5000, 500, gapFor(3, 500))

  expect(log.at(-1)[0]).toBe(5400)
})
