import { Readable } from 'node:stream'
import { runInNewContext } from 'node:vm'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { compiled } from '../../../events/contract/compiled.ts'
import { validate } from '../../../events/contract/errors.ts'
import { json } from '../../../events/contract/values.ts'

const request = compiled(z.object({ input: json }))
const check = (input: unknown) => validate(request, { input }, 'request')

class Point {
  x = 1
  get double() {
    return this.x * 2
  }
}
class Tagged {
  amount = 5
  get [Symbol.toStringTag]() {
    return 'Tagged'
  }
}
class Marker {
  describe() {}
}
class Money {
  #cents = 5
  get cents() {
    return this.#cents
  }
}
class Query {
  table = 'users'
  // biome-ignore lint/suspicious/noThenProperty: this is how an ORM's query is awaited
  then() {}
}

test.each([
  ['a Promise', Promise.resolve(1)],
  ['a Query', new Query()],
  ['an Error', new Error('x')],
  ['an Error', Object.assign(new TypeError('x'), { code: 'E_X' })],
  ['a DOMException', new DOMException('x')],
  ['a RegExp', /x/],
  ['an ArrayBuffer', new ArrayBuffer(2)],
  ['a SharedArrayBuffer', new SharedArrayBuffer(2)],
  ['a Uint8Array', new Uint8Array(2)],
  ['a Float64Array', new Float64Array(2)],
  ['a DataView', new DataView(new ArrayBuffer(2))],
  ['a Map', new Map([[1, 2]])],
  ['a Set', Object.assign(new Set([1]), { label: 'x' })],
  ['a WeakMap', new WeakMap()],
  ['a WeakSet', new WeakSet()],
  ['a WeakRef', new WeakRef({})],
  ['a boxed String', Object('x')],
  ['a boxed Number', Object(Number.NaN)],
  ['a boxed BigInt', Object(1n)],
  ['a boxed Symbol', Object(Symbol('x'))],
  ['an Array Iterator', [1].values()],
  ['a Generator', (function* () {})()],
  ['an AsyncGenerator', (async function* () {})()],
  ['a Readable', new Readable()],
  ['a ReadableStream', new ReadableStream()],
  ['a Headers', new Headers({ a: 'b' })],
  ['a Blob', new Blob(['x'])],
  ['a File', new File(['x'], 'x.txt')],
  ['a FormData', new FormData()],
  ['a Request', new Request('http://127.0.0.1/')],
  ['a Response', new Response('x')],
  ['a URLSearchParams', new URLSearchParams('a=b')],
  ['an AbortSignal', AbortSignal.abort()],
  ['an Intl.Locale', new Intl.Locale('fr')],
  ['a Money', new Money()],
  ['a Map', runInNewContext('new Map([[1, 2]])')],
  ['an Error', runInNewContext('Object.assign(new Error("x"), { code: 1 })')],
  ['a Promise', runInNewContext('Promise.resolve()')],
  ['an invalid Date', runInNewContext('new Date(NaN)')],
  ['an invalid Date', new Date(Number.NaN)],
  ['a Map', { toJSON: () => new Map([[1, 2]]) }],
  ['a Date', { toJSON: () => new Date(0) }],
  ['NaN', { toJSON: () => Number.NaN }],
  ['a bigint', { toJSON: () => 1n }],
  ['a function', () => {}],
])('%s is refused, by name and place (%#)', (what, value) => {
  expect(() => check(value)).toThrow(`input: holds ${what}, which JSON cannot keep`)
  expect(() => check({ fine: 1, rows: [0, { bad: value }] })).toThrow(
    expect.objectContaining({
      code: 'VALIDATION_FAILED',
      message: expect.stringContaining(`input.rows.1.bad: holds ${what},`),
    }),
  )
})

test('what toJSON returns is searched, under the key that JSON gives it', () => {
  const lazy = { toJSON: (key: string) => ({ [key]: Promise.resolve() }) }

  expect(() => check({ user: lazy })).toThrow('input.user.user: holds a Promise')
})

test('a toJSON that never ends is past the limit on depth', () => {
  const endless = { toJSON: () => ({ endless }) }

  expect(() => check(endless)).toThrow(expect.objectContaining({ code: 'LIMIT_EXCEEDED' }))
})

test.each([
  ['an object without a prototype', Object.assign(Object.create(null), { a: 1 })],
  ['fields named like methods', JSON.parse('{ "then": 1, "next": 2, "toJSON": 3, "constructor": 4 }')],
  ['an instance of a class', new Point()],
  ['an instance with a tag', new Tagged()],
  ['an instance with nothing in it', new Marker()],
  ['a Date', new Date(0)],
  ['a Buffer', Buffer.from('x')],
  ['a URL', new URL('http://127.0.0.1/')],
  ['an Error with toJSON', Object.assign(new Error('x'), { toJSON: () => ({ message: 'x' }) })],
  [
    'a toJSON that copies its object',
    {
      secret: 1,
      toJSON() {
        return { ...this, secret: undefined }
      },
    },
  ],
  ['plain data from another realm', runInNewContext('({ empty: {}, list: [{ at: new Date(0) }] })')],
  ['a proxy of plain data', new Proxy({ a: [1] }, {})],
  ['one object in two places', Array(2).fill({ a: 1 })],
])('%s is accepted', (_kind, value) => {
  expect(check({ value }).input).toEqual({ value })
})
