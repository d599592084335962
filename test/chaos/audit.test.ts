import { appendFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { freshSqlitePath } from '../support/stores.ts'
import { Audit, brokenPromises } from './audit.ts'
import { Records } from './records.ts'

/** Each entry is written as "type key runId". */
function findingsOf(entries) {
  const audit = new Audit()
  for (const [type, key, runId] of entries.map((entry) => entry.split(' '))) audit.add({ type, key, runId })
  return audit.findings()
}

const ran = (key, runId) => [`started ${key} ${runId}`, `finished ${key} ${runId}`]

test.each([
  ['a run', ['acknowledged a', ...ran('a', 1)], []],
  ['a run that executes again', ['acknowledged a 1', 'started a 1', ...ran('a', 1), ...ran('a', 1)], []],
  ['unknown outcomes, either way', ['unknown a', 'unknown b', ...ran('b', 1)], []],
  ['a stale write that was refused', ['stale a'], []],
  ['a loss', ['acknowledged a', 'acknowledged b', ...ran('b', 1)], ['1 lost: a']],
  ['a double', ['acknowledged a', ...ran('a', 1), ...ran('a', 2)], ['1 doubled: a']],
  ['a double of an unknown outcome', ['unknown a', ...ran('a', 1), ...ran('a', 2)], ['1 doubled: a']],
  ['a second child that has yet to run', ['acknowledged a 1', 'acknowledged a 2', ...ran('a', 1)], ['1 doubled: a']],
  ['a run that never finishes', ['acknowledged a', 'started a 1'], ['1 unfinished: a']],
  ['a stale write that was accepted', ['stale a 1'], ['1 stale: a']],
  ['a stale write that ran though it was refused', ['stale a', ...ran('a', 1)], ['1 stale: a']],
])('the audit judges %s', (_name, entries, broken) => {
  expect(brokenPromises(findingsOf(entries))).toEqual(broken)
  expect(brokenPromises(findingsOf(entries.toReversed()))).toEqual(broken)
})

test.each([
  [
    'a step that ran twice before it was saved',
    [
      ['stepped', 1],
      ['stepped', 2],
      ['seen', 3, 'b'],
      ['seen', 4, 'b'],
    ],
    [],
  ],
  [
    'a saved step that ran again',
    [
      ['stepped', 1],
      ['seen', 2, 'a'],
      ['stepped', 3],
    ],
    ['1 redone: a'],
  ],
  [
    'replays that saw different results',
    [
      ['seen', 1, 'a'],
      ['seen', 2, 'b'],
    ],
    ['1 diverged: a'],
  ],
])('the audit judges %s', (_name, entries, broken) => {
  const audit = new Audit()
  for (const [type, at, value] of entries) audit.add({ type, key: 'a', at, value })
  expect(brokenPromises(audit.findings())).toEqual(broken)
})

test('the audit counts occurrences, and repeats apart', () => {
  const entries = ['acknowledged a 1', 'acknowledged a 1', ...ran('a', 1), ...ran('a', 1), 'unknown b', ...ran('b', 2)]
  expect(findingsOf(entries)).toMatchObject({ acknowledged: 1, unknown: 1, finished: 2, repeats: 1 })
})

test('records are read once each, from every file, and only as whole lines', () => {
  const folder = dirname(freshSqlitePath())
  using records = new Records(folder)
  appendFileSync(join(folder, '1.jsonl'), '{"key":"a"}\n{"key":')
  expect(records.read()).toEqual([{ key: 'a' }])
  appendFileSync(join(folder, '1.jsonl'), '"b"}\n')
  appendFileSync(join(folder, '2.jsonl'), '{"key":"c"}\n')
  expect(records.read()).toEqual([{ key: 'b' }, { key: 'c' }])
  expect(records.read()).toEqual([])
})
