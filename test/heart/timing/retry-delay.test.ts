import { expect, test } from 'vitest'
import { DAY, HOUR, MINUTE, SECOND } from '../../../events/contract/time.ts'
import { jitterShare, retryDelay } from '../../../heart/timing/retry-delay.ts'
import { times } from '../../support/scene.ts'

test.each([
  ['doubles', {}, 3, 40 * SECOND],
  ['stops at a day by default', { attempts: 99 }, 30, DAY],
  ['keeps a backoff of over a day', { backoff: '3d' }, 4, 3 * DAY],
  ['stops at maxBackoff', { backoff: '10s', maxBackoff: '1m' }, 4, MINUTE],
  ['passes a day if maxBackoff does', { backoff: '1d', maxBackoff: '7d' }, 3, 4 * DAY],
  ['caps the first wait too', { backoff: '2h', maxBackoff: '1h' }, 1, HOUR],
  ['stays finite', { attempts: 9999, maxBackoff: '1h' }, 5000, HOUR],
])('with no jitter, the wait %s', (_what, policy, attempts, delay) => {
  expect(retryDelay(policy, attempts, false, 0.9)).toBe(delay)
})

test.each([
  [0.5, 0, 60_000],
  [0.5, 0.5, 45_000],
  [0.5, 1, 30_000],
  [1, 1, 0],
  [0.3, 1 / 7, 57_429],
])('a jitter of %d with a share of %d shortens the capped wait to %i ms', (jitter, share, delay) => {
  expect(retryDelay({ backoff: '1m', maxBackoff: '1m', jitter }, 5, false, share)).toBe(delay)
})

test.each([
  ['runs', (index: number) => jitterShare(`run-${index}`, 1)],
  ['attempts', (index: number) => jitterShare('run', index)],
])('the shares of different %s are spread evenly', (_what, shareOf) => {
  const shares = times(2000, shareOf)
  const tenths = times(10, (tenth) => shares.filter((share) => Math.floor(share * 10) === tenth).length)
  expect(tenths.reduce((sum, count) => sum + count)).toBe(2000)
  expect(Math.min(...tenths)).toBeGreaterThan(150)
})
