import { expect, test } from 'vitest'
import { brokenLimits, peaksOf } from './peaks.ts'

const ran = (userId, since, at) => [
  { type: 'started', userId, at: since },
  { type: 'finished', userId, since, at },
]
const startsAt = (at, count) => Array.from({ length: count }, () => [{ type: 'started', userId: 'ann', at }])

test.each([
  ['two of each user', [ran('ann', 0, 30), ran('ann', 0, 30), ran('bob', 0, 30), ran('bob', 0, 30)], []],
  ['a start as another ends', [ran('ann', 0, 30), ran('ann', 0, 40), ran('ann', 30, 60)], []],
  ['a start beside frozen handlers', [ran('ann', 0, 5000), ran('ann', 0, 5000), ran('ann', 1000, 1030)], []],
  [
    'three of one user',
    [ran('bob', 0, 30), ran('bob', 0, 30), ran('bob', 29, 60)],
    ['3 handlers of one user at once, with a limit of 2'],
  ],
  ['the whole rate, twice', [...startsAt(0, 25), ...startsAt(1000, 25)], []],
  [
    'a burst around an edge',
    [...startsAt(1, 25), ...startsAt(1000, 5)],
    ['30 starts in one period, with a rate of 25'],
  ],
])('the check of limits judges %s', (_name, executions, broken) => {
  expect(brokenLimits(peaksOf(executions.flat()))).toEqual(broken)
  expect(brokenLimits(peaksOf(executions.flat().toReversed()))).toEqual(broken)
})
