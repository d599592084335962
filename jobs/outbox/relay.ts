import { LRUCache } from 'lru-cache'
import type { Client } from '../../events/client/client.ts'
import { type Failure, failureOf, HeartError, hasCode, messageOf } from '../../events/contract/errors.ts'
import type { Checked } from '../../events/contract/protocol.ts'
import { SECOND } from '../../events/contract/time.ts'
import { within } from '../../events/runtime/clock.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import { WakeSignal } from '../../events/runtime/wake-signal.ts'
import type { Tx } from '../definition/transactions.ts'
import { type Outbox, type OutboxRow, PAGE_BYTES } from './outbox.ts'

const PAGE_SIZE = 500
const MAX_UNDER_WAY = 2000
const MAX_BYTES_UNDER_WAY = 2 * PAGE_BYTES
const REMEMBERED_IDS = 10_000
/** How often the table is checked for rows that another server wrote but did not relay. */
const POLL_EVERY = SECOND
/** How often an open SQLite transaction is checked for its end. */
const TRANSACTION_POLL = 5
/** When NATS denies this server permission to send a row, rows of that role are left to other servers for this long. */
const DENIED_FOR = 30 * SECOND

interface Round {
  /** The Heart applied or refused some row, and no open transaction blocks further reads. */
  madeProgress: boolean
  reachedEnd: boolean
}

function sizeOf({ body }: OutboxRow): number {
  return Buffer.byteLength(body)
}

/**
 * Sends committed outbox rows to the Heart, and then removes them from the table.
 *
 * Several servers can relay one table without a lock. The Heart applies each row only once. A relay sends a row only
 * after the previous row for the same heartbeat or run has been applied, so the order holds too.
 */
export class Relay {
  readonly outbox: Outbox
  readonly #client: Client
  readonly #logger: Logger
  readonly #wakeSignal: WakeSignal
  /**
   * The rows being relayed and not yet removed, by position. A promise resolves to true once its row has been either
   * applied or refused, and to false if the row has to be sent again later.
   */
  readonly #underWay = new Map<number, Promise<boolean>>()
  readonly #deniedUntil = { admin: 0, work: 0 }
  readonly #applied: number[] = []
  readonly #refused: { position: number; refusal: Failure }[] = []
  /** The heartbeats and runs for which this server recently wrote rows. A request without `tx` must wait for those rows. */
  readonly #written = new LRUCache<string, true>({ max: REMEMBERED_IDS })
  /** The runs that its recent rows enqueue. They are kept apart, so that they do not crowd out the others. */
  readonly #enqueued = new LRUCache<string, true>({ max: REMEMBERED_IDS })
  /** The size of the rows that the Heart has yet to answer. */
  #bytesUnderWay = 0
  #running: Promise<void> | undefined
  #stopping = false
  #hasWarned = false

  constructor(outbox: Outbox, client: Client, logger: Logger) {
    this.outbox = outbox
    this.#client = client
    this.#logger = logger
    this.#wakeSignal = new WakeSignal(client.clock)
  }

  async open(): Promise<void> {
    await this.outbox
      .open(() => this.#wakeSignal.notify(), this.#logger)
      .catch((cause: unknown) => {
        throw new HeartError(
          'STORE_FAILED',
          `The outbox table could not be set up in \`database\`: ${messageOf(cause)}`,
          { cause },
        )
      })
  }

  write(tx: Tx, body: Checked<'admin.relay'> & { runId: string | undefined }): Promise<unknown> | undefined {
    const { verb, id = null } = body.request
    if (id !== null) (verb === 'enqueue' ? this.#enqueued : this.#written).set(id, true)
    return this.outbox.write(tx, {
      role: body.runId === undefined ? 'admin' : 'work',
      heartbeatId: id,
      body: JSON.stringify(body),
    })
  }

  warnOfMemoryStore(): void {
    if (!this.#hasWarned)
      this.#logger.warn(
        'The Heart keeps its work in memory, so a crash can still lose a committed request. Give it a durable store',
      )
    this.#hasWarned = true
  }

  start(): void {
    this.#running = this.#keepRelaying()
  }

  /** Relays committed rows until none are left. */
  async flush(): Promise<void> {
    while ((await this.#relayRound()).madeProgress);
  }

  /**
   * A request without `tx` must not overtake the rows that this server wrote for the same heartbeat or run.
   * If there may be such rows, this returns a promise that resolves once they have been relayed.
   */
  rowsBefore(id: string): Promise<void> | undefined {
    return this.#written.has(id) || this.#enqueued.has(id) ? this.#catchUp() : undefined
  }

  /**
   * Relays the rows that have committed so far. Unlike `flush`, it returns even while new rows keep arriving: a round
   * that has read to the end of the table has seen every earlier row.
   */
  async #catchUp(): Promise<void> {
    // A round skips a row if the previous row for the same heartbeat was deleted while the round was reading the table.
    // The next round sends the skipped row, so run at least two.
    await this.#relayRound()
    let round: Round
    do round = await this.#relayRound()
    while (round.madeProgress && !round.reachedEnd)
  }

  async #relayRound(): Promise<Round> {
    const reachedEnd = await this.#sendCommitted()
    const results = await Promise.all(this.#underWay.values())
    await this.#clearFinishedRows()
    return { madeProgress: !this.outbox.inTransaction && results.includes(true), reachedEnd }
  }

  /**
   * Relays for up to one more second.
   * Rows left after that stay in the outbox, for the next start or another server.
   */
  async stop(): Promise<void> {
    this.#stopping = true
    this.#wakeSignal.notify()
    const last = this.#running?.then(() => this.flush()).catch(() => {})
    if (last) await within(this.#client.clock, SECOND, last)
    await this.outbox.close()
  }

  async #keepRelaying(): Promise<void> {
    while (!this.#stopping) {
      try {
        await this.#clearFinishedRows()
        await this.#sendCommitted()
      } catch (err) {
        this.#logger.warn({ err }, 'The outbox could not be read; its rows wait')
      }
      await this.#wakeSignal.wait(this.outbox.inTransaction ? TRANSACTION_POLL : POLL_EVERY)
    }
  }

  /** Starts relaying as many rows as there is room for. Resolves to whether it read to the end of the table. */
  async #sendCommitted(): Promise<boolean> {
    let after = 0
    while (
      this.#underWay.size < MAX_UNDER_WAY &&
      this.#bytesUnderWay < MAX_BYTES_UNDER_WAY &&
      !this.outbox.inTransaction
    ) {
      const rows = await this.outbox.read(after, PAGE_SIZE)
      for (const row of rows) {
        const before = row.previous === null ? Promise.resolve(true) : this.#underWay.get(row.previous)
        const isDenied = this.#deniedUntil[row.role] > this.#client.clock.now()
        if (before && !isDenied && !this.#underWay.has(row.position))
          this.#underWay.set(row.position, this.#relay(row, before))
        after = row.position
      }
      if (rows.length < PAGE_SIZE && rows.reduce((sum, row) => sum + sizeOf(row), 0) < PAGE_BYTES) return true
    }
    return false
  }

  async #relay(row: OutboxRow, before: Promise<boolean>): Promise<boolean> {
    const size = sizeOf(row)
    this.#bytesUnderWay += size
    const isDealtWith = (await before) && (await this.#send(row))
    this.#bytesUnderWay -= size
    if (isDealtWith) this.#wakeSignal.notify()
    else this.#underWay.delete(row.position)
    return isDealtWith
  }

  async #send({ position, role, body }: OutboxRow): Promise<boolean> {
    try {
      const { refusal, durable } = await this.#client.call(`${role}.relay`, JSON.parse(body), { untilAnswered: true })
      if (!durable) this.warnOfMemoryStore()
      if (refusal) this.#refused.push({ position, refusal })
      else this.#applied.push(position)
      return true
    } catch (err) {
      if (hasCode(err, 'VALIDATION_FAILED', 'LIMIT_EXCEEDED') || err instanceof SyntaxError) {
        const code = err instanceof HeartError ? err.code : 'VALIDATION_FAILED'
        this.#refused.push({ position, refusal: { code, message: err.message } })
        return true
      }
      const now = this.#client.clock.now()
      if (hasCode(err, 'FORBIDDEN') && this.#deniedUntil[role] <= now) {
        this.#deniedUntil[role] = now + DENIED_FOR
        this.#logger.warn(
          { role, cause: err.message },
          'This server may not relay some outbox rows; they wait for one that may',
        )
      }
      return false
    }
  }

  async #clearFinishedRows(): Promise<void> {
    if (this.#applied.length && !this.outbox.inTransaction) {
      const positions = this.#applied.splice(0)
      await this.outbox.remove(positions).finally(() => {
        for (const position of positions) this.#underWay.delete(position)
      })
    }
    while (this.#refused[0] && !this.outbox.inTransaction) {
      const { position, refusal } = this.#refused[0]
      this.#refused.shift()
      this.#logger.error(
        { position, refusal },
        'The Heart refused an outbox row; it stays in heart_outbox with the reason',
      )
      await this.outbox
        .setAside(position, JSON.stringify(failureOf(refusal)))
        .finally(() => this.#underWay.delete(position))
    }
  }
}
