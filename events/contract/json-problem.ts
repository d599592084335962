import { types } from 'node:util'
import { MAX_INPUT_BYTES, MAX_INPUT_DEPTH, pastLimit } from './limits.ts'

/** `path` leads to the value at fault. A problem with a limit has none, since it concerns the whole. */
type Problem = { message: string; path?: PropertyKey[]; params?: { limit: true } }

const TOO_LARGE = pastLimit(
  `must be at most ${MAX_INPUT_BYTES / 1024} KiB as JSON: store the data elsewhere and pass its key`,
)
const TOO_DEEP = pastLimit(`must be at most ${MAX_INPUT_DEPTH} levels deep`)

/** The most bytes that JSON needs for one character (as `\u0000`), and for one number. */
const ESCAPE_BYTES = 6
const NUMBER_BYTES = 25

/** Why a value would not survive JSON, or is past the limits. The search stops at those limits, so it is quick. */
export function jsonProblemIn(root: unknown): Problem | undefined {
  const ancestors: object[] = []
  let size = 0
  /**
   * An upper bound on the JSON's size.
   * While it is under the limit, the value need not be serialised to be measured.
   */
  let most = 0

  const visit = (given: unknown, key: string | number): Problem | undefined => {
    let value = given
    if (hasToJson(given)) {
      value = given.toJSON(String(key))
      if (value === null && types.isDate(given)) return holds('an invalid Date')
    }
    size += typeof value === 'string' ? value.length : 1
    most += typeof value === 'string' ? ESCAPE_BYTES * value.length + 3 : NUMBER_BYTES + 1
    if (size > MAX_INPUT_BYTES) return TOO_LARGE
    if (typeof value === 'number' && !Number.isFinite(value)) return holds(String(value))
    if (typeof value === 'bigint' || typeof value === 'function' || typeof value === 'symbol') {
      return holds(`a ${typeof value}`)
    }
    if (typeof value !== 'object' || value === null) return undefined
    if (ancestors.includes(value)) return holds('itself')
    if (ancestors.push(value) > MAX_INPUT_DEPTH) return TOO_DEEP
    const problem = Array.isArray(value) ? visitItems(value) : (lossOf(value) ?? visitFields(value))
    ancestors.pop()
    return problem
  }

  const visitItems = (items: unknown[]): Problem | undefined => {
    for (let index = 0; index < items.length; index++) {
      const problem = visit(items[index], index)
      if (problem) return under(index, problem)
    }
    return undefined
  }

  const visitFields = (object: object): Problem | undefined => {
    for (const key of Object.keys(object)) {
      // A `toJSON` that returns a copy of its object returns itself too. JSON leaves it out, and no data is lost.
      if (key === 'toJSON' && hasToJson(object)) continue
      most += ESCAPE_BYTES * key.length + 3
      const problem = visit((object as Record<string, unknown>)[key], key)
      if (problem) return under(key, problem)
    }
    return undefined
  }

  const problem = visit(root, '')
  if (problem || most <= MAX_INPUT_BYTES) return problem
  return Buffer.byteLength(JSON.stringify(root) ?? '') > MAX_INPUT_BYTES ? TOO_LARGE : undefined
}

function hasToJson(value: unknown): value is { toJSON(key: string): unknown } {
  if (typeof value !== 'object' && typeof value !== 'bigint') return false
  return typeof (value as { toJSON?: unknown } | null)?.toJSON === 'function'
}

function holds(what: string, advice?: string): Problem {
  return { message: `holds ${what}, which JSON cannot keep${advice ? `: ${advice}` : ''}`, path: [] }
}

function under(key: PropertyKey, problem: Problem): Problem {
  problem.path?.unshift(key)
  return problem
}

/**
 * JSON keeps only an object's own fields. This refuses an object whose content is elsewhere.
 * It does not rely on `instanceof`, which misses objects from another realm, such as a `vm` context.
 */
function lossOf(object: object): Problem | undefined {
  const prototype: object | null = Object.getPrototypeOf(object)
  if (prototype === Object.prototype || prototype === null) return undefined
  const { then, next } = object as { then?: unknown; next?: unknown }
  if (typeof then === 'function') return holds(nameOf(object), 'await it first')
  if (object instanceof Error || types.isNativeError(object)) return holds(nameOf(object), 'pass its message')
  if (types.isAnyArrayBuffer(object) || ArrayBuffer.isView(object)) return holds(nameOf(object), 'pass base64 text')
  const isStream = Symbol.asyncIterator in object || (Symbol.iterator in object && typeof next === 'function')
  const isBuiltIn = BUILT_INS.some((isOne) => isOne(object))
  const isEmptied = !Object.keys(object).length && hasHiddenContent(object)
  return isStream || isBuiltIn || isEmptied ? holds(nameOf(object), 'pass its content as plain data') : undefined
}

/** These lose their content even when they have fields of their own. */
const BUILT_INS = [types.isMap, types.isSet, types.isWeakMap, types.isWeakSet, types.isRegExp, types.isBoxedPrimitive]

/**
 * Whether an object with no fields has content all the same. The platform's classes, such as `Headers`, give themselves
 * away by their tag, and a class with only private fields by its getters or its iterator.
 */
function hasHiddenContent(object: object): boolean {
  if (tagOf(object) !== 'Object' || Symbol.iterator in object) return true
  // The last prototype is the `Object.prototype` of some realm, whose `__proto__` getter says nothing.
  for (let type = Object.getPrototypeOf(object); Object.getPrototypeOf(type); type = Object.getPrototypeOf(type)) {
    if (Object.values(Object.getOwnPropertyDescriptors(type)).some(({ get }) => get)) return true
  }
  return false
}

function tagOf(object: object): string {
  return Object.prototype.toString.call(object).slice('[object '.length, -1)
}

/** Such as "a Promise" or "an ArrayBuffer". */
function nameOf(object: object): string {
  const tag = tagOf(object)
  const name = tag === 'Object' ? object.constructor?.name || 'object' : tag
  if (types.isBoxedPrimitive(object)) return `a boxed ${name}`
  return `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`
}
