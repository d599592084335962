import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { folderForTest } from '../support/folders.ts'
import { runHeart } from '../support/heart-process.ts'
import { freshSqlitePath } from '../support/stores.ts'
import { commandOn } from './deployment.ts'

const schedule = (...rest: string[]) => ['schedule', 'd', '--job', 'digest', '--user', 'ann', '--force', ...rest]

function fileWith(text: string): string {
  const path = join(folderForTest(), 'saved')
  writeFileSync(path, text)
  return `@${path}`
}

test("next takes a rule, or a calendar's export", async () => {
  const exported = fileWith(
    'BEGIN:VEVENT\r\nDTSTART;TZID=Europe/Paris:20270105T090000\r\nRRULE:FREQ=MONTHLY;BYDAY=-1FR;COUNT=2\r\nEND:VEVENT\r\n',
  )
  const after = ['--after', '2027-01-01T00:00Z']
  const written = await runHeart([
    'next',
    'FREQ=MONTHLY;BYDAY=-1FR;COUNT=2',
    '--start',
    '2027-01-05T09:00',
    '--tz',
    'Europe/Paris',
    ...after,
  ])

  expect(written.stdout).toMatch(
    /^Every month on the last Friday at 09:00.*\n.*2027-01-29 09:00.*\n.*2027-02-26 09:00.*\n$/,
  )
  expect(await runHeart(['next', exported, ...after])).toEqual(written)
  expect(await runHeart(['next', 'FREQ=DAILY;BYHOUR=25', '--start', '2027-01-05'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('BYHOUR=25'),
  })
})

test('schedule takes a rule and a window, and calendar sets and prints dates', async () => {
  const heart = commandOn('--store', freshSqlitePath())
  const rule = ['--rrule', 'FREQ=DAILY', '--start', '2090-01-02T09:00', '--tz', 'Europe/Paris']
  await heart.text(...schedule('--in', '1h'))
  expect(await heart.run(['calendar', 'fr'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no calendar "fr"'),
  })
  expect(await heart.text('calendar', 'fr', '--set', fileWith('\ufeff"2090-01-04"\r\n"2090-01-02"\r\n'))).toContain(
    '2 dates',
  )
  expect(await heart.run(['calendar', 'fr', '--set', fileWith('')])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no dates'),
  })
  expect((await heart.run(['calendar', 'fr', '--set', '2090-01-01 Christmas'])).stderr).toContain(
    '"Christmas" is not a date',
  )
  expect(await heart.json('calendar', 'fr')).toEqual([{ name: 'fr', dates: ['2090-01-02', '2090-01-04'] }])

  const shown = await heart.text(
    ...schedule(...rule, '--hours', '08:00-22:00', '--days', 'mon-fri', '--except', '2090-01-05', '--calendar', 'fr'),
  )
  expect(shown).toMatch(/Window +Only 08:00-22:00, on mon-fri, not on 2090-01-05, not on the dates of calendar "fr"/)
  expect(shown.match(/2090-01-\d\d(?= 09:00)/g)).toEqual(['03', '06', '09', '10', '11'].map((day) => `2090-01-${day}`))
})
