// Wrote the recordings in release-0.1/, from a checkout of that release (commit afa2404) that is installed and built:
//
//   npx tsx test/compatibility/recorder/main.ts CHECKOUT FOLDER && npx biome format --write FOLDER
//
// The recordings are frozen, so this is only to show where they came from, and to copy for the next release.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire, syncBuiltinESMExports } from 'node:module'
import os from 'node:os'
import { join, resolve } from 'node:path'
import { kindOf, seriesOf, statusOf, usagesOf } from '../recording.ts'
import { play } from './scenario.ts'
import { Studio } from './studio.ts'

const [checkout, folder] = process.argv.slice(2).map((path) => resolve(path))
if (!folder) throw new Error('Name a built checkout of the release, and a folder for the recordings.')

const load = (path: string) => import(join(checkout, path))
const requireThere = createRequire(join(checkout, 'package.json'))
const release = await load('dist/index.js')
const { families, typesOf } = await load('dist/events/events.js')
const { protocol } = await load('dist/events/protocol.js')
const { failure } = await load('dist/events/errors.js')
const { LocalBus } = await load('dist/events/local-bus.js')
const { z } = await load('node_modules/zod/index.js')

// Workers send their host's name and their errors' stacks, which would name this machine and its folders.
Error.prepareStackTrace = (error) => `${error}\n    at run (jobs.js:1:1)`
os.hostname = () => 'recorded'
syncBuiltinESMExports()

/** The schemas of what the release reads. As inputs they allow unknown fields, which the release's readers strip. */
function schemas(): object {
  const ofEvents = Object.values(families).flatMap(({ options }) => options.map((one) => [one.shape.type.value, one]))
  const ofReplies = Object.entries(protocol).map(([verb, [, reply]]) => [verb, reply])
  const all = z.object(Object.fromEntries([...ofReplies, ...ofEvents, ['failure', failure]]))
  return z.toJSONSchema(all, { io: 'input', unrepresentable: 'any', reused: 'ref' })
}

function exportsOf(file: string): string[] {
  const lists = readFileSync(join(checkout, file), 'utf8').matchAll(/\{([^}]*)\}/g)
  return [...lists].flatMap(([, list]) => list.match(/\w+(?=\s*(,|$))/g)).sort()
}

async function usages(): Promise<string[]> {
  const program = new (requireThere('commander').Command)()
  ;(await load('dist/cli/service-commands.js')).addServiceCommands(program)
  ;(await load('dist/cli/operator-commands.js')).addOperatorCommands(program)
  return usagesOf(program)
}

// The dashboard keeps its router to itself, so note every router that another is mounted on. The last is the root.
const { Hono } = await load('node_modules/hono/dist/index.js')
const mount = Hono.prototype.route
let root
Hono.prototype.route = function (...given) {
  root = this
  return mount.apply(this, given)
}

const types: string[] = Object.keys(families).flatMap(typesOf)
const studio = await Studio.open(release, LocalBus, types)
const dashboard = release.createDashboard(await studio.dispatcher({}, { recorded: false }))
const scrape = async () => (await dashboard.fetch(new Request('http://localhost/metrics'))).text()
await scrape()
await play(studio, release, z, requireThere('better-sqlite3'))
const metrics = seriesOf(await scrape())
const routes: Record<string, number> = {}
for (const { method, path } of root.routes) {
  if (method !== 'ALL' && !path.includes(':'))
    routes[`${method} ${path}`] = await statusOf(dashboard, `${method} ${path}`)
}

const surface = {
  exports: [...exportsOf('index.ts'), ...exportsOf('testing.ts')],
  usages: await usages(),
  routes,
  metrics,
  eventTypes: types,
  eventKinds: [...new Set(studio.events.map(kindOf))].sort(),
}
mkdirSync(folder, { recursive: true })
writeFileSync(join(folder, 'schemas.json'), JSON.stringify(schemas()))
writeFileSync(join(folder, 'surface.json'), JSON.stringify(surface, undefined, 2))
writeFileSync(join(folder, 'traffic.jsonl'), studio.steps.map((step) => `${JSON.stringify(step)}\n`).join(''))
process.exit()
