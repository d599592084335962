import fc from 'fast-check'
import { expect, test } from 'vitest'
import { defineJob, nextOccurrences } from '../../../index.ts'
import { refusal } from '../../support/scene.ts'
import { differences, writtenPatterns } from './written-patterns.ts'

const MONDAY = '2027-01-04T10:00:00Z'
const next = (cron, count) => nextOccurrences({ cron }, MONDAY, count).map((at) => at.toISOString())

test.each([
  ['0 9 * * Sunday', '0 9 * * 0'],
  ['0 9 * * tues,THURS', '0 9 * * 2,4'],
  ['0 9 1 January,sept,APRIL *', '0 9 1 1,4,9 *'],
  ['0 9 * * Monday-Sunday', '0 9 * * *'],
  ['0 9 * * 0-SUN', '0 9 * * *'],
  ['0 9 * * SUN-SUN', '0 9 * * 0'],
  ['0 9 * * FRI-MON', '0 9 * * 5,6,0,1'],
  ['0 9 * * 7-2', '0 9 * * 0,1,2'],
  ['0 9 * * Friday-Tuesday/2', '0 9 * * 5,0,2'],
  ['0 9 * * SAT-MON#1', '0 9 * * 6#1,0#1,1#1'],
  ['0 9 * * FridayL', '0 9 * * 5L'],
  ['0 9 1-7 * +SAT-MON', '0 9 1-7 * +6,0,1'],
  ['0 22-2 * * *', '0 22,23,0,1,2 * * *'],
  ['0 21-4/2,12 * * *', '0 21,23,1,3,12 * * *'],
  ['58-1 * * * *', '58,59,0,1 * * * *'],
  ['0 9 30-2 * *', '0 9 30,31,1,2 * *'],
  ['0 9 1 November-February *', '0 9 1 11,12,1,2 *'],
  ['0 9 1 10-4/3 *', '0 9 1 10,1,4 *'],
  ['0 9 */1 * 1', '0 9 * * 1'],
  ['0 9 13 * */1', '0 9 13 * *'],
  ['0 9 ? * 1', '0 9 * * 1'],
  ['0 9 1-31 * 1', '0 9 * * *'],
  ['@DAILY', '0 0 * * *'],
])('%j means %j', (written, plain) => {
  expect(next(written, 40)).toEqual(next(plain, 40))
})

test('a day with a star and a step has to match as well as the weekday', () => {
  expect(next('0 9 */2 * 1', 3).map((at) => at.slice(0, 10))).toEqual(['2027-01-11', '2027-01-25', '2027-02-01'])
})

test('a stepped star stays valid if no date matches both fields, and then either is enough', () => {
  expect(next('0 9 */15 * 1#2', 40)).toEqual(next('0 9 1,16,31 * 1#2', 40))
})

test.each([
  ['CRON_TZ=Europe/Paris 0 9 * * *', '`timeZone`'],
  ['0 9 * * MON, WED', 'a list has a space'],
  ['TZ=UTC 0 9 * * *', '`timeZone`'],
  ['TZ=UTC @daily', '`timeZone`'],
  ['0 9 * * * Europe/Paris', '`timeZone`'],
  ['@every 1h', '`every`'],
  ['@every 1h 30m 10s 5ms', '`every`'],
  ['@minutely', '"* * * * *"'],
  ['@reboot', '`enqueue`'],
  ['@fortnightly', '@weekly'],
  ['0 0 9 * * *', 'no seconds'],
  ['0 0 9 ? * MON 2027', 'no seconds, year'],
  ['0 9 * * Funday', '"Funday" is not a weekday'],
  ['0 9 * * Mondays', '"Mondays" is not a weekday'],
  ['0 9 * Monday *', '"Monday" is not a month'],
  ['0 9 * Ju *', '"Ju" is not a month'],
  ['0 24-2 * * *', 'from 0 to 23'],
  ['0 9 5-0 * *', 'from 1 to 31'],
  ['0 9 * * 8-1', 'from 0 to 7'],
  ['0 22-2/0 * * *', 'step from 1'],
])('%j is refused, naming %s', (cron, way) => {
  const named = refusal('VALIDATION_FAILED', way)
  expect(() => next(cron, 1)).toThrow(named)
  expect(() => defineJob({ name: 'report', cron, run() {} })).toThrow(named)
})

test('a pattern in any spelling has the times that trying every minute and day gives', () => {
  fc.assert(
    fc.property(writtenPatterns, (pattern) => {
      expect(differences(pattern)).toEqual([])
    }),
    { seed: 20270104, numRuns: 150 },
  )
})
