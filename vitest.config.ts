import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'
import { SlowFilesFirst } from './test/support/slow-files-first.ts'

export default defineConfig({
  // Vite leaves `.cts` files out by default.
  oxc: { include: /\.(c?ts|tsx)$/ },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // One more than the cores, because many tests wait for a server, a disk or a real timeout.
    // The upper bound keeps the tests within the connections that the shared PostgreSQL allows.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    // A worker runs many files in one process, so it loads and optimises the source once instead of for each file.
    // A test must therefore undo what it does to globals, such as a spy on a prototype or fake timers.
    isolate: false,
    sequence: { sequencer: SlowFilesFirst },
    tags: [{ name: 'full', description: 'Needs a server or the build, so `npm run test:quick` leaves it out.' }],
    // These only end a test that hangs: no test asserts on speed.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
  },
})
