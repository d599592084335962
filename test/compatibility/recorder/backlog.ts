// Wrote release-0.1-backlog/rows.jsonl, from a checkout of that release (commit afa2404) that is installed and built:
//
//   npx tsx test/compatibility/recorder/backlog.ts CHECKOUT FOLDER
//
// These are the rows of a busy store. Each run's input is a label such as `ann1`, which also names its user.
import { mkdirSync, writeFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import os from 'node:os'
import { join, resolve } from 'node:path'
import { gate } from '../../support/gate.ts'
import { Studio } from './studio.ts'

const [checkout, folder] = process.argv.slice(2).map((path) => resolve(path))
if (!folder) throw new Error('Name a built checkout of the release, and a folder for the rows.')
const release = await import(join(checkout, 'dist/index.js'))
const { LocalBus } = await import(join(checkout, 'dist/events/local-bus.js'))

// A worker's record has its host's name.
os.hostname = () => 'recorded'
syncBuiltinESMExports()

const studio = await Studio.open(release, LocalBus, [])
const firstOfCall = gate()
const run = ({ input }) => (input === 'eve1' ? firstOfCall.opened : new Promise(() => {}))
const traits = { sync: { concurrency: 2 }, mail: {}, ask: { conversational: true }, answer: { conversational: true } }
const jobs = Object.entries(traits).map(([name, rest]) => release.defineJob({ name, ...rest, run }))
const worker = await studio.dispatcher({ app: 'test', jobs, lease: '2s' }, { recorded: false })
const web = await studio.dispatcher({}, { recorded: false })

async function enqueue(job: string, labels: string[], options = {}): Promise<void> {
  for (const label of labels) {
    await studio.finish(web.enqueue(job, label, { userId: label.slice(0, -1), ...options }))
    await studio.advance(1)
  }
}

await enqueue('sync', ['ann1', 'ann2', 'ann3', 'ann4', 'bob1'])
await enqueue('mail', ['cy1'])
await enqueue('mail', ['cy2'], { after: '1h' })
await enqueue('ask', ['di1', 'di2'], { conversationId: 'chat' })
await enqueue('answer', ['di3'], { conversationId: 'chat' })
await enqueue('ask', ['eve1', 'eve2', 'eve3'], { conversationId: 'call' })
await enqueue('answer', ['eve4', 'eve5'], { conversationId: 'call' })

// The release parks a run only when a worker tries to take it. A stopping worker takes no more, so the later runs stay
// in the queue, as do the two that are called when `eve1` ends.
void worker.stop({ timeout: '1h' })
await studio.advance(1)
firstOfCall.open()
await enqueue('ask', ['di4'], { conversationId: 'chat' })
await enqueue('ask', ['eve6'], { conversationId: 'call' })
await enqueue('ask', ['flo1', 'flo2'], { conversationId: 'new' })
await enqueue('mail', ['cy3', 'cy4'])

const lines = await studio.store.transact('read', (transaction) =>
  ['jobs', 'workers', 'workflows', 'notes', 'runs'].flatMap((table) =>
    transaction
      .find({ table, order: { column: 'position' } })
      .map(({ position: _position, ...row }) => `${JSON.stringify({ table, row })}\n`),
  ),
)
mkdirSync(folder, { recursive: true })
writeFileSync(join(folder, 'rows.jsonl'), lines.join(''))
process.exit()
