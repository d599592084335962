import fc from 'fast-check'

export type Path = string[]

/** A change to a request: the JSON text to put at a path, or nothing to leave the field out. */
export interface Mutation {
  path: Path
  json: string | undefined
}

const isObject = (value: unknown) => typeof value === 'object' && value !== null

export function pathsOf(value: unknown): Path[] {
  if (!isObject(value)) return []
  return Object.entries(value).flatMap(([key, item]) => [[key], ...pathsOf(item).map((path) => [key, ...path])])
}

/** Works on text, since `JSON.stringify` can write neither 1e999 nor very deep values. */
export function mutated(request: object, { path, json }: Mutation): string {
  const PLACE = '<mutation>'
  const copy = JSON.parse(JSON.stringify(request))
  const parent = path.slice(0, -1).reduce((value, key) => value[key], copy)
  Object.defineProperty(parent, path.at(-1), { value: json === undefined ? undefined : PLACE, enumerable: true })
  return JSON.stringify(copy).replace(`"${PLACE}"`, () => json)
}

const oddNumbers = fc.constantFrom(
  ...['0', '-0', '-1', '0.5', '100.5', '1e-320', '2147483648', '4294967296', '253402214400000', '3155760000000'],
  ...['8000000000000000', '-8000000000000000', '9007199254740991', '9223372036854775808', '1e308', '1e999', '-1e999'],
)

const oddText = fc
  .oneof(
    fc.constantFrom(
      ...['', ' ', '\0', 'a\0b', '\ud800', 'a\udc00', '\uffff', '\u{10ffff}', '😀'.repeat(128), '\u202e\u001b[2J\r\n'],
      ...["'; DROP TABLE runs; --", '%_\\', '$1', '{"a"}', 'NULL', '__proto__', 'constructor', 'heart.v1.>'],
      ...[
        'x'.repeat(256),
        '語'.repeat(256),
        'x'.repeat(257),
        '0',
        '-1',
        '1.5',
        '1e99',
        'NaN',
        '9'.repeat(30),
        '5:x',
        '8:\\',
      ],
      ...[
        '0ms',
        '0.0001s',
        '100y',
        '101y',
        '1..2s',
        '1 fortnight',
        '0 0 30 2 *',
        '0 0 29 2 1',
        '*/0 * * * *',
        '@reboot',
      ],
      ...[
        '1970-01-01T00:00:00Z',
        '9999-12-31T00:00:00Z',
        '0000-01-01T00:00:00Z',
        '2027-02-30T00:00:00Z',
        'Mars/Olympus',
      ],
    ),
    fc.string({ unit: 'binary', maxLength: 12 }),
  )
  .map((text) => JSON.stringify(text))

export const oddValue = fc.oneof(
  oddNumbers,
  oddText,
  fc.constantFrom(
    'null',
    'true',
    '[]',
    '{}',
    '[null]',
    '{"__proto__":{"a":"b"}}',
    '{"toJSON":1}',
    '{"\\u0000":"\\ud800"}',
  ),
  fc.json({ maxDepth: 2 }),
)

/** Mostly an odd value of the field's own type, which gets past the first check and reaches the rules and the store. */
export function mutationOf(request: object): fc.Arbitrary<Mutation> {
  const stranger = fc.constantFrom('extra', '__proto__', 'constructor', 'verb', 'requestId', 'sequence')
  return fc.constantFrom([], ...pathsOf(request)).chain((path) => {
    const value = path.reduce((parent, key) => parent[key], request)
    if (!path.length) return fc.record({ path: fc.tuple(stranger), json: oddValue })
    const sameType = { number: oddNumbers, string: oddText }[typeof value] ?? oddValue
    const json = fc.oneof(
      { arbitrary: sameType, weight: 5 },
      { arbitrary: oddValue, weight: 2 },
      fc.constant(undefined),
    )
    return fc.record({ path: fc.constant(path), json })
  })
}

export const deepValue = fc
  .tuple(fc.constantFrom(66, 1000, 100_000), fc.constantFrom(['[', ']'], ['{"a":', '}']))
  .map(([depth, [open, close]]) => `${open.repeat(depth)}0${close.repeat(depth)}`)

/** Past every limit of the Heart's, and within what NATS carries. */
export const hugeValue = fc.oneof(
  fc.constantFrom(270_000, 1_000_000).map((length) => `"${'x'.repeat(length)}"`),
  fc.constant(300_000).map((length) => `[${'0,'.repeat(length)}0]`),
  fc.constant(40_000).map((length) => `{${Array.from({ length }, (_, key) => `"k${key}":""`)}}`),
)

/** Never a JSON object in UTF-8. `valid` is the text of one. */
export function unreadable(valid: string): fc.Arbitrary<Buffer> {
  const place = fc.integer({ min: 0, max: valid.length - 1 })
  const notUtf8 = fc.constantFrom([0xff], [0xc0, 0x80], [0xed, 0xa0, 0x80], [0xe2, 0x82])
  return fc.oneof(
    place.map((end) => Buffer.from(valid.slice(0, end))),
    fc.constantFrom('null', '1', '"text"', `[${valid}]`, `${valid}}`, valid + valid).map((text) => Buffer.from(text)),
    fc.uint8Array({ maxLength: 64 }).map((bytes) => Buffer.from([0, ...bytes])),
    fc.constant(Buffer.from(valid, 'utf16le')),
    fc
      .tuple(place, notUtf8)
      .map(([at, bytes]) =>
        Buffer.concat([valid.slice(0, at), bytes, valid.slice(at)].map((part) => Buffer.from(part))),
      ),
  )
}
