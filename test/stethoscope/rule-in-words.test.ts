import { expect, test } from 'vitest'
import { recurrenceInWords, windowInWords } from '../../stethoscope/recurrence-in-words.ts'

test.each([
  ['FREQ=DAILY', 'Every day at 09:00, from 2027-01-05'],
  ['FREQ=WEEKLY;INTERVAL=2', 'Every 2 weeks on Tuesday at 09:00, from 2027-01-05'],
  [
    'FREQ=WEEKLY;BYDAY=MO,WE,FR;BYHOUR=8,17;BYMINUTE=30',
    'Every week on Monday, Wednesday and Friday at 08:30 and 17:30, from 2027-01-05',
  ],
  ['FREQ=MONTHLY;COUNT=3', 'Every month on the 5th at 09:00, from 2027-01-05, 3 times'],
  [
    'FREQ=MONTHLY;BYDAY=-1FR\nEXDATE:20270226',
    'Every month on the last Friday at 09:00, from 2027-01-05, with 1 exception',
  ],
  [
    'FREQ=MONTHLY;BYMONTHDAY=-1,1;UNTIL=20280101',
    'Every month on the 1st and last day at 09:00, from 2027-01-05, until 2028-01-01',
  ],
  ['FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13', 'Every month on Friday if that is the 13th at 09:00, from 2027-01-05'],
  [
    'FREQ=MONTHLY;BYDAY=SA,SU;BYSETPOS=-2',
    'Every month on Saturday and Sunday at 09:00, only the 2nd-last of those each month, from 2027-01-05',
  ],
  ['FREQ=YEARLY', 'Every year on the 5th in January at 09:00, from 2027-01-05'],
  ['FREQ=YEARLY;BYMONTHDAY=1', 'Every year on the 1st of a month at 09:00, from 2027-01-05'],
  ['FREQ=YEARLY;BYWEEKNO=20', 'Every year on Tuesday in the 20th week at 09:00, from 2027-01-05'],
  ['FREQ=DAILY;BYHOUR=9,10,11;BYMINUTE=0,20,40', 'Every day at 9 times from 09:00 to 11:40, from 2027-01-05'],
  ['FREQ=NEVER', 'FREQ=NEVER'],
])('%j', (rrule, words) => {
  expect(recurrenceInWords({ rrule, start: '2027-01-05T09:00', timeZone: 'Europe/Paris' })).toBe(
    `${words} (Europe/Paris)`,
  )
})

test.each([
  [{ hours: '08:00-22:00', days: 'mon-fri' }, 'Only 08:00-22:00, on mon-fri (Asia/Tokyo); other times are skipped'],
  [
    { calendar: 'fr', outside: 'defer', timeZone: 'UTC' },
    'Not on the dates of calendar "fr" (UTC); other times wait for the next opening',
  ],
  [{ except: ['2027-05-01'] }, 'Not on 2027-05-01 (Asia/Tokyo); other times are skipped'],
  [{}, undefined],
])('the window %o', (window, words) => {
  expect(windowInWords({ window, recurrence: { cron: '* * * * *', timeZone: 'Asia/Tokyo' } })).toBe(words)
})
