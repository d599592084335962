import type { HeartbeatStore } from '../store.ts'
import { concurrencyChecks } from './concurrency.ts'
import { readChecks } from './reads.ts'
import { Subject } from './subject.ts'
import { transactionChecks } from './transactions.ts'
import { writeChecks } from './writes.ts'

export interface ConformanceCheck {
  name: string
  /** Rejects if the store breaks the contract. */
  run(): Promise<void>
}

/** The checks that every store must pass, for any test runner. `makeStore` must return a new, empty store each time. */
export function storeConformance(makeStore: () => HeartbeatStore | Promise<HeartbeatStore>): ConformanceCheck[] {
  const checks = { ...writeChecks, ...readChecks, ...transactionChecks, ...concurrencyChecks }
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run() {
      const subject = new Subject(await makeStore())
      await subject.open()
      try {
        await check(subject)
      } finally {
        await subject.store.close()
      }
    },
  }))
}
