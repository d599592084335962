import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { expect, test } from 'vitest'

/** Each may import from itself and from those before it. */
const FOLDERS = ['events', 'store', 'heart', 'jobs', 'stethoscope', 'tools', 'dashboard', 'cli']

/**
 * The same rule inside a folder, for its subfolders. `.` stands for the files at the folder's top.
 * Subfolders that share a place in the order may not import each other.
 */
const SUBFOLDERS: Record<string, string> = {
  events: 'contract runtime bus client feeds',
  store: '. sql memory|sqlite|postgres|conformance',
  heart:
    'records timing transaction log access state queues heartbeats runs steps queries maintenance engine requests .',
  jobs: 'definition outbox publishing steps worker . testing|tracing',
  dashboard: '. page',
  cli: 'output input runtime commands .',
}

/** Every relative import, with those of types and those made with `import()`. */
function importsOf(folder: string): { file: string; target: string }[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.(tsx?|js)$/.test(name))
    .map((name) => join(folder, name))
    .flatMap((file) =>
      [...readFileSync(file, 'utf8').matchAll(/(?:\bfrom |\bimport[ (])'(\.[^']+)'/g)].map(([, path]) => ({
        file,
        target: join(dirname(file), path),
      })),
    )
}

test.each([...FOLDERS.entries()])('folder %i, %s, imports from no later one', (index, folder) => {
  const allowed = [...FOLDERS.slice(0, index + 1), 'package.json']
  const imports = importsOf(folder)

  expect(imports).not.toEqual([])
  expect(imports.filter(({ target }) => !allowed.includes(target.split(sep)[0]))).toEqual([])
})

test.each(Object.entries(SUBFOLDERS))('inside %s, imports follow the order: %s', (folder, order) => {
  const subfolderOf = (path: string) => dirname(path).split(sep)[1] ?? '.'
  const placeOf = (path: string) => order.split(' ').findIndex((names) => names.split('|').includes(subfolderOf(path)))
  const imports = importsOf(folder)
  const crossing = imports.filter(
    ({ file, target }) => target.startsWith(folder + sep) && subfolderOf(target) !== subfolderOf(file),
  )

  expect(imports.filter(({ file }) => placeOf(file) < 0)).toEqual([])
  expect(crossing).not.toEqual([])
  expect(crossing.filter(({ file, target }) => placeOf(target) < 0 || placeOf(target) >= placeOf(file))).toEqual([])
})

test('no file imports itself through other files', () => {
  const imports = FOLDERS.flatMap(importsOf)
  const visited = new Set<string>()
  const circles: string[] = []
  const visit = (file: string, path: string[]) => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' → '))
    if (visited.has(file)) return
    visited.add(file)
    for (const { target } of imports.filter((one) => one.file === file)) visit(target, [...path, file])
  }

  for (const { file } of imports) visit(file, [])

  expect(circles).toEqual([])
})

test('the examples reach Heart only by its name, as users do', () => {
  expect(importsOf('examples').filter(({ target }) => dirname(target) !== 'examples')).toEqual([])
})
