import { z } from 'zod'
import { HeartError, quote } from './errors.ts'
import { jsonProblemIn } from './json-problem.ts'
import {
  MAX_HEADER_LENGTH,
  MAX_HEADERS,
  MAX_NAME_LENGTH,
  MAX_SCOPE_KEYS,
  MAX_SCOPE_VALUE_LENGTH,
  pastLimit,
} from './limits.ts'

/** The user of work for which no user was given. */
export const SYSTEM_USER = 'system'

/** Text that is stored in an indexed column. SQL databases refuse or alter a NUL or a lone surrogate. */
export const searchText = z
  .string()
  .refine((text) => text.length <= MAX_NAME_LENGTH, pastLimit(`must be at most ${MAX_NAME_LENGTH} characters`))
  .refine((text) => !/[\0\p{Surrogate}]/u.test(text), 'must not hold a NUL character or a lone surrogate')

/** The schema of an id, a job's name or a user id. */
export const name = searchText.min(1, 'must not be empty')

/** What a run is about, such as `{ tenant: 'acme' }`. Work that the run requests may add keys, but not change them. */
export type Scope = Record<string, string>

function isStringMap(value: unknown): value is Scope {
  if (Object.prototype.toString.call(value) !== '[object Object]') return false
  return Object.entries(value as object).every(([key, item]) => typeof item === 'string' && key !== '__proto__')
}

function stringMap(mostKeys: number, valueLength: number): z.ZodType<Scope, Scope> {
  return z
    .custom<Scope>(isStringMap, 'must be a plain object whose values are strings, with no key "__proto__"')
    .refine((map) => Object.keys(map).length <= mostKeys, pastLimit(`must have at most ${mostKeys} keys`))
    .refine(
      (map) => Object.entries(map).every(([key, item]) => key.length <= MAX_NAME_LENGTH && item.length <= valueLength),
      pastLimit(`must have keys of at most ${MAX_NAME_LENGTH} characters and values of at most ${valueLength}`),
    )
}

export const scope = stringMap(MAX_SCOPE_KEYS, MAX_SCOPE_VALUE_LENGTH)

/** Strings that travel from a request to its runs, such as a trace's id. The Heart stores them, and acts on none. */
export type RunHeaders = Record<string, string>
export const headers = stringMap(MAX_HEADERS, MAX_HEADER_LENGTH)

/** Adds the keys of `claim` to a scope. Throws if that would change the value of a key that the scope already has. */
export function narrowScope(held: Scope, claim: Scope | undefined): Scope {
  if (!claim) return held
  for (const [key, value] of Object.entries(claim)) {
    if (!Object.hasOwn(held, key) || held[key] === value) continue
    throw new HeartError(
      'SCOPE_MISMATCH',
      `Scope key ${quote(key)} is ${quote(String(held[key]))} and cannot become ${quote(value)}. A scope only gains keys: ask for this work from outside that scope.`,
    )
  }
  const narrowed = { ...held, ...claim }
  if (Object.keys(narrowed).length <= MAX_SCOPE_KEYS) return narrowed
  throw new HeartError('LIMIT_EXCEEDED', `A scope has at most ${MAX_SCOPE_KEYS} keys, inherited ones included.`)
}

/** The schema of a job's input or progress data: any value that survives JSON, within the size and depth limits. */
export const json = z.unknown().check(({ value, issues }) => {
  const problem = jsonProblemIn(value)
  if (problem) issues.push({ code: 'custom', input: value, ...problem })
})
