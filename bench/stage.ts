import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Figure } from './figures.ts'
import type { Methods } from './processes/calls.ts'
import { type Remote, type Runtime, startRemote } from './remote.ts'

export interface Settings {
  scale: number
  rounds: number
  concurrency: number
  heartOnly: boolean
  profile?: string
  soakMinutes: number
}

export const STORES = ['sqlite', 'postgres'] as const
export type StoreKind = (typeof STORES)[number]

export interface Scenario {
  name: string
  title: string
  /** The store that this variant measures. A scenario's variants share its name, and `--store` chooses among them. */
  store?: StoreKind
  /** A scenario in a group runs only when it or its group is named. */
  group?: string
  run(stage: Stage): Promise<Figure[]>
}

/** Names a scenario's result. Each store's variant has its own, so that running one keeps the other's. */
export function resultName({ name, store }: Scenario): string {
  return store ? `${name} --store ${store}` : name
}

let scratch: string | undefined

/** Makes a temporary folder that is removed when the benchmark exits. It is on the same disk as PostgreSQL's data. */
export function newFolder(): string {
  if (!scratch) {
    const path = mkdtempSync(join(tmpdir(), 'heart-bench-'))
    process.on('exit', () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }))
    scratch = path
  }
  return mkdtempSync(join(scratch, 'data-'))
}

/** One scenario's settings, and the processes, servers and files to clean up when the scenario ends. */
export class Stage {
  readonly settings: Settings
  readonly #name: string
  readonly #cleanups: (() => unknown)[] = []
  #profiles = 0

  constructor(name: string, settings: Settings) {
    this.#name = name
    this.settings = settings
  }

  /** A size or a duration, multiplied by `--scale`. */
  scaled(full: number, least = 1): number {
    return Math.max(least, Math.round(full * this.settings.scale))
  }

  /** A path in a new folder, which is removed when the scenario ends. */
  file(name: string): string {
    const folder = newFolder()
    this.defer(() => rmSync(folder, { recursive: true }))
    return join(folder, name)
  }

  /** The Node arguments that make one of Heart's processes write a CPU profile. Empty without `--profile`. */
  profiling(label: string): string[] {
    const { profile } = this.settings
    if (profile === undefined) return []
    const name = `${this.#name}-${++this.#profiles}-${label}`.toLowerCase().replace(/\W+/g, '-')
    return ['--cpu-prof', `--cpu-prof-dir=${resolve(profile)}`, `--cpu-prof-name=${name}.cpuprofile`]
  }

  async process<Api extends Methods>(name: string, options: object, runtime?: Runtime): Promise<Remote<Api>> {
    return this.keep(await startRemote<Api>(name, options, runtime))
  }

  /** Stops the server when the scenario ends. */
  keep<Server extends { stop(): Promise<unknown> }>(server: Server): Server {
    this.defer(() => server.stop())
    return server
  }

  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup)
  }

  /**
   * Measures each entrant once as a warm-up, then once per round, rotating which entrant goes first. Returns a function
   * that gives an entrant's results, without the warm-up.
   */
  async rounds<Entrant, Result>(
    entrants: Entrant[],
    measure: (entrant: Entrant, isWarmUp: boolean) => Promise<Result>,
  ): Promise<(entrant: Entrant) => Result[]> {
    const results = new Map(entrants.map((entrant): [Entrant, Result[]] => [entrant, []]))
    for (const entrant of entrants) await measure(entrant, true)
    for (let round = 0; round < this.settings.rounds; round++) {
      const first = round % entrants.length
      for (const entrant of [...entrants.slice(first), ...entrants.slice(0, first)])
        results.get(entrant)?.push(await measure(entrant, false))
    }
    return (entrant) => results.get(entrant) ?? []
  }

  /** Runs the deferred cleanups, in reverse order. */
  async cleanUp(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      try {
        await cleanup()
      } catch (error) {
        console.error(error)
        process.exitCode = 1
      }
    }
  }
}
