import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { nextOccurrences, Recurrence } from '../../../index.ts'

const vectors = readFileSync(new URL('./cron-vectors.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))

test.each(vectors)('$cron in $timeZone after $after', ({ cron, timeZone, after, next }) => {
  const instants = nextOccurrences(Recurrence.Cron(cron, timeZone), after, next.length)
  expect(instants.map((instant) => instant.toISOString())).toEqual(next)
})
