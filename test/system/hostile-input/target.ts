import { connect, type NatsConnection } from '@nats-io/transport-node'
import fc from 'fast-check'
import { expect, onTestFinished } from 'vitest'
import { errorCode, messageOf } from '../../../events/contract/errors.ts'
import { protocol, SUBJECT_PREFIX } from '../../../events/contract/protocol.ts'
import { ROWS_PER_BATCH } from '../../../heart/maintenance/clearing-batch.ts'
import { defineJob, type HeartbeatStore, type HeartOptions, type Row, type Transaction } from '../../../index.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { type Setting, World } from '../../support/world.ts'
import { declaration, type Stage } from './valid-requests.ts'

/** The embedded bus with the memory store, and NATS with the given store. */
export function busesWith(store: Setting['store']): Setting[] {
  return [{ bus: 'embedded', store: 'memory' }, ...onlyInFullSuite({ bus: 'nats', store })]
}

/** A Heart, and a way to send it any text without the checks that a dispatcher makes. */
export class Target {
  /** The rows written since this was last emptied, but for those that record a refusal. */
  readonly writes: string[] = []
  readonly #brokenTransactions: string[] = []
  #stages = 0
  #clearingId: string | undefined

  static async create(setting: Setting, options: HeartOptions = {}): Promise<Target> {
    const world = await World.create(setting)
    const connection = world.nats && (await connect({ servers: world.nats.url, noAsyncTraces: true }))
    onTestFinished(() => connection?.close())
    const target = new Target(world, connection)
    await world.heart({ ...options, store: target.#watched(world.store) })
    return target
  }

  private constructor(
    readonly world: World,
    /** A plain NATS client, unless the bus is embedded. */
    readonly connection: NatsConnection | undefined,
  ) {}

  async send(verb: string, body: string | Buffer) {
    const subject = SUBJECT_PREFIX + verb
    if (!this.connection) return JSON.parse(await this.world.localBus.request(subject, String(body), 60_000))
    const reply = await this.connection.request(subject, Buffer.from(body), { timeout: 60_000 })
    return JSON.parse(reply.string())
  }

  /** Sends a request that has to be accepted, with an answer that a dispatcher can read. */
  async ask(verb: string, request: object) {
    const reply = await this.send(verb, JSON.stringify(request))
    expect(reply.error, verb).toBeUndefined()
    return protocol[verb][1].parse(reply)
  }

  /** A failure is reported and the test goes on to the next verb. Cases change the store, so none is shrunk. */
  async check<Case>(verb: string, property: fc.IAsyncProperty<Case>, options: { seed: number; numRuns: number }) {
    const { failed, counterexample, errorInstance } = await fc.check(property, { ...options, endOnFailure: true })
    expect.soft(failed, `${verb} ${fc.stringify(counterexample)}: ${errorInstance}`).toBe(false)
    await this.world.settle()
  }

  async stage(): Promise<Stage> {
    const prefix = `stage${++this.#stages}`
    const [heartbeatId, job] = [`${prefix}-heartbeat`, `${prefix}-agent`]
    const mine = { userId: 'ann', job, scope: { tenant: 'acme' } }
    // A worker of its own leases this stage's runs, and none that earlier requests left behind.
    const worker = { ...declaration.worker, id: prefix }
    await this.ask('work.declare', { app: prefix, worker, jobs: [{ name: job, orchestrator: true }] })
    await this.ask('work.declare', declaration)
    await this.ask('admin.setCalendar', { id: 'fr', dates: [] })
    const { jobId: failedRunId } = await this.ask('admin.enqueue', mine)
    const schedule = { ...mine, id: heartbeatId, after: 0, recurrence: { every: '1d' }, budget: { runs: 9, cost: 9 } }
    const { workflowId } = (await this.ask('admin.schedule', schedule)).heartbeat
    await this.world.settle()
    const { lease, runs } = await this.ask('work.lease', { worker: prefix, poll: 1, limit: 2 })
    await this.ask('work.settle', { run: { id: failedRunId, lease }, outcome: 'failed', permanent: true })
    await this.world.settle()
    const run = { id: runs.find((one) => one.heartbeatId === heartbeatId).id, lease }
    const failedAt = new Date(this.world.clock.now()).toISOString()
    const unusedJob = `${prefix}-unused`
    await this.ask('admin.describe', { jobs: [{ name: unusedJob }] })
    this.#clearingId ??= await this.#finishedClearing()
    const clearingId = this.#clearingId
    return { prefix, heartbeatId, workflowId, failedRunId, failedAt, unusedJob, run, poll: this.#stages, clearingId }
  }

  async #finishedClearing(): Promise<string> {
    const requests = Array(ROWS_PER_BATCH).fill({ verb: 'enqueue', job: 'work', userId: 'gone', after: '1h' })
    await this.send('admin.batch', JSON.stringify({ requests }))
    const { unfinished: id } = await this.ask('admin.removeUser', { id: 'gone', inBatches: true })
    await this.ask('admin.continueClearing', { id })
    return id
  }

  /** Lets all that was accepted come due, and then reads it, leases it, and runs something new beside it. */
  async expectHealthy(): Promise<void> {
    const { world } = this
    await world.skipTo(new Date(world.clock.now() + 2 * 86_400_000))
    const worker = 'inspector'
    await this.ask('work.declare', { ...declaration, worker: { ...declaration.worker, id: worker } })
    await this.ask('work.lease', { worker, poll: 1, limit: 1000 })
    for (const verb of ['admin.listHeartbeats', 'admin.listRuns', 'admin.export'])
      for (let page = await this.ask(verb, {}); page.cursor; ) page = await this.ask(verb, { cursor: page.cursor })
    await this.ask('admin.upcoming', {})
    await this.ask('admin.status', {})
    await this.ask('log.read', { after: 0 })

    let runs = 0
    const canary = defineJob({ name: 'canary', run: () => void runs++ })
    const dispatcher = await world.dispatcher({ app: 'canary', jobs: [canary] })
    await dispatcher.scheduleHeartbeat({ id: 'canary', job: canary, after: 100 }, 'canary')
    await world.advance(100)
    expect(this.#brokenTransactions).toEqual([])
    expect(runs).toBe(1)
  }

  #watched(store: HeartbeatStore): HeartbeatStore {
    const note = (table: string, rows: Row[]) => {
      const changes = rows.filter(({ id, data }) => id !== 'log:head' && !/"type":"HeartbeatRefused"/.test(`${data}`))
      if (table !== 'receipts') this.writes.push(...changes.map(({ id }) => `${table} ${id}`))
      return rows
    }
    const watch = (transaction: Transaction): Transaction => ({
      find: (query) => transaction.find(query),
      count: (query) => transaction.count(query),
      notify: () => transaction.notify(),
      insert: (table, rows) => transaction.insert(table, note(table, rows)),
      update: (table, columns, rows) => transaction.update(table, columns, note(table, rows)),
      remove: (table, ids) => {
        this.writes.push(...ids.map((id) => `${table} ${id}`))
        return transaction.remove(table, ids)
      },
    })
    return {
      durable: store.durable,
      open: (host) => store.open(host),
      close: () => store.close(),
      transact: (mode, work) =>
        store
          .transact(mode, (transaction) => work(watch(transaction)))
          .catch((error) => {
            // A query refuses a bad cursor, or an unknown run or lease, from inside its transaction.
            const isRefusal = mode === 'read' && ['VALIDATION_FAILED', 'LEASE_LOST', 'NOT_FOUND'].includes(error.code)
            if (!isRefusal) this.#brokenTransactions.push(messageOf(error))
            throw error
          }),
    }
  }
}

/** These two tell a client to send the same again, so they are no answer to bad input. */
const REFUSALS = errorCode.exclude(['STORE_FAILED', 'HEART_UNAVAILABLE']).options

export function expectCoded(error: { code: string; message: string } | undefined): void {
  expect(error, 'It was accepted').toBeDefined()
  expect(REFUSALS, error.message).toContain(error.code)
  expect(error.message).toMatch(/^.{10,2000}$/s)
}
