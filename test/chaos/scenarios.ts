import { setTimeout as sleep } from 'node:timers/promises'
import { diskOf } from './disk.ts'
import { type Fleet, type Layout, LEASE } from './fleet.ts'
import type { Load } from './load.ts'

export type Length = 'short' | 'full'

export interface RoundContext {
  fleet: Fleet
  load: Load
  random(): number
  /** How many faults to cause. */
  faults: number
}

export interface Scenario extends Layout {
  /**
   * How many faults to cause while the steady load runs. A scenario that omits this gets no steady load: it makes its
   * own requests, with a timeout long enough to outlast any fault.
   */
  faults?: Record<Length, number>
  /** Causes the faults, and returns a description of them for the report. */
  play(context: RoundContext): Promise<string>
}

async function kills({ fleet, load, random, faults }: RoundContext): Promise<string> {
  const kinds = [fleet.hearts, fleet.workers, fleet.nats]
  for (let fault = 0; fault < faults; fault++) {
    const kind = kinds[fault % kinds.length]
    await sleep(random() * 200)
    await kind[Math.floor(random() * kind.length)].restart()
    // Wait for recovery only sometimes, so that some kills hit a working system and others a recovering one.
    if (random() < 0.25) await load.recovered()
  }
  return `${faults} × SIGKILL, of a Heart, a worker and NATS in turn`
}

async function frozenWorker({ fleet, load, faults }: RoundContext): Promise<string> {
  for (let fault = 0; fault < faults; fault++) {
    const key = await load.enqueueUntilAcknowledged('sleeper')
    const { worker: pid } = await load.until('a worker holds the run', () => load.audit.find(key, 'asleep'))
    const worker = fleet.workers.find((one) => one.pid === pid)
    await worker.kill('SIGSTOP')
    await load.until('its lease passes to the other worker', () => load.audit.find(key, 'finished'))
    await load.recovered()
    await worker.kill('SIGCONT')
    await load.until('the thawed run has tried to write', () => load.audit.find(`${key}/stale`, 'stale'))
    await load.recovered(pid)
  }
  return `${faults} × SIGSTOP past its lease, then a stale write`
}

async function frozenHeart({ fleet, load, random, faults }: RoundContext): Promise<string> {
  for (let fault = 0; fault < faults; fault++) {
    const frozen = fleet.hearts[fault % fleet.hearts.length]
    const others = fleet.hearts.filter((one) => one !== frozen)
    await sleep(random() * 500)
    await frozen.kill('SIGSTOP')
    await Promise.all([sleep(3 * LEASE), others.length && load.recovered()])
    await frozen.kill('SIGCONT')
    // Freeze the other Hearts, so that the resumed Heart has to show that it works on its own.
    for (const one of others) await one.kill('SIGSTOP')
    await load.recovered()
    for (const one of others) await one.kill('SIGCONT')
  }
  return `${faults} × SIGSTOP for three leases or more`
}

async function silence({ fleet, load, random, faults }: RoundContext): Promise<string> {
  for (let fault = 0; fault < faults; fault++) {
    await sleep(random() * 500)
    fleet.proxy.silence()
    await load.recovered()
  }
  return `${faults} × every connection gone silent`
}

async function postgresRestart({ fleet, load, random, faults }: RoundContext): Promise<string> {
  for (let fault = 0; fault < faults; fault++) {
    await sleep(random() * 500)
    await fleet.postgres.restart(() => sleep(random() * 3 * LEASE))
    await load.recovered()
  }
  return `${faults} × a restart`
}

async function lostNode({ fleet, load, faults }: RoundContext): Promise<string> {
  for (let fault = 0; fault < faults; fault++) {
    // The second worker is on a different NATS node from the Heart, so a run on it shows that the cluster has formed.
    await load.recovered(fleet.workers[1].pid)
    const node = fleet.nats[fault % fleet.nats.length]
    await node.kill()
    await load.recovered()
    if (fault < faults - 1) await node.restart()
  }
  return `${faults} × one node of three killed`
}

async function fullDisk({ fleet, load, faults }: RoundContext): Promise<string> {
  const disk = diskOf(fleet.disk, fleet.hearts[0].pid)
  for (let fault = 0; fault < faults; fault++) {
    const before = load.outages.STORE_FAILED
    disk.fill()
    await load.until('the full disk refuses a request', () => load.outages.STORE_FAILED > before)
    disk.free()
    await load.recovered()
  }
  return `${faults} × filled and freed, on ${disk.kind}`
}

/** Schedules `size` heartbeats that are all due together, and adds limited runs and sagas once a tenth have started. */
async function startBurst(load: Load, size: number, runAt: Date): Promise<void> {
  const target = load.starts + size / 10
  for (let index = 0; index < size; index++) load.schedule('leaf', runAt)
  await load.until('the burst is under way', () => load.starts >= target)
  load.pressLimits()
  for (let count = 0; count < 20; count++) load.startSaga()
}

async function burst({ fleet, load }: RoundContext): Promise<string> {
  for (const victim of [fleet.hearts[0], fleet.workers[0], fleet.nats[0]]) {
    await startBurst(load, 2000, new Date())
    await victim.restart()
    await load.drained()
  }
  return 'the Heart, a worker and NATS killed, each in a burst of 2000'
}

async function threeHearts({ fleet, load, random }: RoundContext): Promise<string> {
  await startBurst(load, 10_000, new Date(Date.now() + 3000))
  await fleet.hearts[Math.floor(random() * 3)].kill()
  const { starts } = load
  await load.drained()
  return `one Heart killed for good, ${starts} runs into a burst of 10000`
}

export const scenarios: Record<string, Scenario> = {
  'kills-sqlite': { store: 'sqlite', faults: { short: 6, full: 120 }, play: kills },
  'kills-postgres': { store: 'postgres', hearts: 2, faults: { short: 3, full: 80 }, play: kills },
  'silent-postgres': { store: 'postgres', proxied: 'postgres', faults: { short: 1, full: 2 }, play: silence },
  'silent-nats': { store: 'sqlite', proxied: 'nats', faults: { short: 1, full: 2 }, play: silence },
  'frozen-worker': { store: 'sqlite', faults: { short: 1, full: 3 }, play: frozenWorker },
  'frozen-heart': { store: 'sqlite', faults: { short: 1, full: 3 }, play: frozenHeart },
  'frozen-heart-of-two': { store: 'postgres', hearts: 2, faults: { short: 1, full: 3 }, play: frozenHeart },
  'postgres-restart': { store: 'postgres', hearts: 2, faults: { short: 1, full: 3 }, play: postgresRestart },
  'nats-node-lost': { store: 'sqlite', natsNodes: 3, faults: { short: 1, full: 3 }, play: lostNode },
  'full-disk': { store: 'sqlite', smallDisk: true, faults: { short: 1, full: 3 }, play: fullDisk },
  burst: { store: 'sqlite', play: burst },
  'three-hearts': { store: 'postgres', hearts: 3, play: threeHearts },
}
