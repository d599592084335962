import { isDeepStrictEqual } from 'node:util'
import type { StoredJob, StoredRun } from '../../../heart/records/stored.ts'
import type { Commit } from '../database.ts'

/** A level at which runs share limits and holds. Two runs of a job share them if `keyOf` gives both the same text. */
export interface Level {
  name: 'job' | 'key'
  keyOf(run: StoredRun, job: StoredJob): string
  limitsOf(job: StoredJob): Pick<StoredJob, 'concurrency' | 'rate'>
}

export const LEVELS: Level[] = [
  { name: 'job', keyOf: () => '', limitsOf: (job) => job },
  {
    name: 'key',
    keyOf({ userId, scope }, { per }) {
      const by = per?.key ?? 'user'
      return by === 'user' ? `user ${userId}` : `${by.scope} ${scope[by.scope]}`
    },
    limitsOf: ({ per }) => per ?? {},
  },
]

/** The definitions of a job that were in force from the commit with the order `from` until `to`. */
export function definitionsBetween(commits: Commit[], job: string, from: number, to = Number.POSITIVE_INFINITY) {
  const definitions: StoredJob[] = []
  for (let index = commits.findIndex(({ order }) => order >= from); commits[index]?.order <= to; index++) {
    const definition = commits[index].jobs.get(job)
    if (definition !== definitions.at(-1) && !isDeepStrictEqual(definition, definitions.at(-1)))
      definitions.push(definition)
  }
  return definitions
}
