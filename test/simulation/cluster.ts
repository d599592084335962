import { pino } from 'pino'
import { messageOf } from '../../events/contract/errors.ts'
import { sleep } from '../../events/runtime/clock.ts'
import { Heart, type HeartbeatEvent, JobDispatcher, type OnFailureInput, type Submission } from '../../index.ts'
import type { Database } from './database.ts'
import { recordingEnds } from './handlers.ts'
import type { History } from './history.ts'
import { jobsOn } from './jobs.ts'
import { Network } from './network.ts'
import { chooseRelease } from './settings.ts'
import { BufferingSink, LiveListener } from './sinks.ts'
import { Host } from './timeline.ts'

const logger = pino({ level: 'silent' })
/** Never connected to. Dispatchers need the option to treat the Heart as remote, but they use the simulated bus. */
const nats = 'nats://127.0.0.1:4222'

type Program = Heart | JobDispatcher

interface Process {
  program: Program
  stopping: boolean
  restart(): void
}

/** The simulated processes (Hearts, workers and audit sinks). Injects their faults, and restarts any that dies. */
export class Cluster {
  /** How many runs each worker's process may execute at once. */
  readonly slots = new Map<Host, number>()
  /** Every event that the durable sinks have flushed, in the order of flushing. */
  readonly saved: HeartbeatEvent[] = []
  readonly #network: Network
  readonly #processes = new Map<Host, Process>()

  constructor(
    private readonly history: History,
    readonly database: Database,
  ) {
    this.#network = new Network(history)
    history.timeline.afterTask = (host) => this.#maybeInjectFault(host)
  }

  start(): void {
    const { chance } = this.history
    const launchMany = (role: Host['role'], count: number, make: (host: Host) => Program) => {
      for (const letter of 'ABC'.slice(0, count)) this.#launch(role, role + letter, 1, make)
    }
    launchMany('heart', chance.pick([1, 2, 2, 3]), (host) => this.#heart(host))
    launchMany('worker', chance.pick([1, 2, 2, 3]), (host) => this.#worker(host))
    launchMany('audit', chance.between(1, 2), (host) => this.#audit(host))
  }

  /** The dispatchers that are up, with their hosts. */
  get dispatchers(): [Host, JobDispatcher][] {
    return [...this.#processes].flatMap(([host, { program, stopping }]) =>
      program instanceof JobDispatcher && !stopping ? [[host, program]] : [],
    )
  }

  /** Replaces one worker with a new version. The others keep their old versions until they end. */
  redeploy(): void {
    const { chance, releases } = this.history
    releases.push(chooseRelease(chance, releases.at(-1)))
    this.history.note('world', () => `DEPLOYS version ${releases.length}`)
    const [host] = chance.pick(this.dispatchers.filter(([{ role }]) => role === 'worker')) ?? []
    if (host) this.#stop(host)
  }

  #wiring(host: Host) {
    return { clock: host, bus: () => this.#network.busOf(host) }
  }

  #heart(host: Host): Heart {
    const { hasAdmitHook, failedKeptFor } = this.history.settings
    const admit = hasAdmitHook ? (submission: Submission) => this.#admit(host, submission) : undefined
    const retention = { failed: failedKeptFor }
    return new Heart({ store: this.database.storeOf(host), logger, admit, retention }, this.#wiring(host))
  }

  async #admit(host: Host, { job, input }: Submission): Promise<boolean> {
    const { chance, admittedAlerts, timeline } = this.history
    const fault = this.history.injects('misbehave') && chance.pick(['refuses', 'throws', 'is silent'])
    await sleep(host, fault === 'is silent' ? 7000 : chance.between(1, 200))
    if (fault === 'throws') throw new Error('The directory is down.')
    if (job === 'alert' && !fault)
      admittedAlerts.push({ runId: (input as OnFailureInput).runId, at: timeline.moment() })
    return fault !== 'refuses'
  }

  #worker(host: Host): JobDispatcher {
    const { chance, releases, settings } = this.history
    const jobs = jobsOn(host, this.history)
    const options = { app: 'shop', version: releases.length, nats, logger, jobs, lease: settings.lease }
    const limits = { concurrency: chance.between(2, 8), requestTimeout: chance.pick([1500, 4000, 10_000]) }
    this.slots.set(host, limits.concurrency)
    const middleware = [recordingEnds(host, this.history)]
    return new JobDispatcher({ ...options, ...limits, middleware }, this.#wiring(host))
  }

  #audit(host: Host): JobDispatcher {
    const dispatcher = new JobDispatcher({ nats, logger }, this.#wiring(host))
    void new BufferingSink(host, this.history, this.saved).attach(dispatcher, { durable: 'audit' })
    if (this.history.chance.happens(0.5)) void new LiveListener(host, this.history).attach(dispatcher)
    return dispatcher
  }

  #launch(role: Host['role'], machine: string, incarnation: number, make: (host: Host) => Program): void {
    const { history } = this
    const host = new Host(role, machine, incarnation, history.timeline, history.chance)
    host.soon(() => {
      const program = make(host)
      const restart = () => this.#launch(role, machine, incarnation + 1, make)
      this.#processes.set(host, { program, stopping: false, restart })
      history.note(host.name, () => 'starts')
      program.start().then(
        () => this.#noteUp(host),
        (error) => {
          if (error.code !== 'STORE_FAILED')
            history.violate('every process starts', `${host.name}: ${messageOf(error)}`)
          this.#endAndRestart(host, 'could not start')
        },
      )
    })
  }

  #endAndRestart(host: Host, why: string): void {
    const { history } = this
    if (host.dead) return
    history.note(host.name, () => why)
    host.died = history.timeline.moment()
    this.#noteDown(host)
    history.timeline.after(history.chance.between(10, 4000), this.#processes.get(host).restart)
    this.#processes.delete(host)
  }

  /** A process is down from when it dies or is asked to stop. A Heart's successor ends that, since it serves in its place. */
  #noteDown(host: Host): void {
    this.history.trouble('down', host, Number.POSITIVE_INFINITY)
  }

  #noteUp(successor: Host): void {
    const { troubles, timeline } = this.history
    if (successor.role !== 'heart' || this.#processes.get(successor)?.stopping) return
    for (const trouble of troubles)
      if (trouble.kind === 'down' && trouble.host.machine === successor.machine)
        trouble.to = Math.min(trouble.to, timeline.elapsed)
  }

  #maybeInjectFault(host: Host): void {
    const { history } = this
    const { chance, settings } = history
    if (history.injects('crash')) {
      this.#endAndRestart(host, 'CRASHES')
    } else if (history.injects('freeze')) {
      const length = history.nearLeaseEdge()
      history.note(host.name, () => `FREEZES for ${length} ms`)
      void history.pause(host, length)
    } else if (history.injects('cutOff')) {
      history.cutOff(host, chance.between(100, 3 * settings.lease))
    } else if (history.injects('stop')) {
      this.#stop(host)
    }
  }

  #stop(host: Host): void {
    const process = this.#processes.get(host)
    process.stopping = true
    this.#noteDown(host)
    this.history.note(host.name, () => 'IS ASKED TO STOP')
    const overdue = () => this.history.violate('every process stops', `${host.name} has not stopped after two minutes.`)
    host.after(120_000, overdue)
    host.soon(() => void process.program.stop({ timeout: 500 }).then(() => this.#endAndRestart(host, 'has stopped')))
  }

  get isStopping(): boolean {
    return [...this.#processes.values()].some(({ stopping }) => stopping)
  }
}
