import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'

test('the library that expands rules is loaded by the first rule that needs it', { tags: 'full' }, () => {
  const program = `
    import { createRequire } from 'node:module'
    import { nextOccurrences, Recurrence } from 'heart-scheduler'
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('rrule-temporal'))
    nextOccurrences(Recurrence.Cron('0 9 * * *'), new Date(), 1)
    const before = isLoaded()
    nextOccurrences(Recurrence.Rule('FREQ=MONTHLY;BYDAY=-1FR', { start: '2027-01-01' }), new Date(), 1)
    console.log([before, isLoaded()].join())`
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', program], { encoding: 'utf8' })

  expect(output).toBe('false,true\n')
})
