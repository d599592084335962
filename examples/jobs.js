// A module for `heart worker`, which runs every job that it exports. It is JavaScript, so Node needs no loader:
//
//   nats-server --addr 127.0.0.1
//   npx heart serve --nats nats://127.0.0.1:4222 --store heart.db
//   npx heart worker examples/jobs.js --nats nats://127.0.0.1:4222 --app examples

import { defineJob } from 'heart-scheduler'
import { z } from 'zod'

/** A recurring job: it runs once every five seconds, however many workers there are. */
export const tick = defineJob({
  name: 'tick',
  every: '5s',
  run({ scheduledFor, log }) {
    log.info(`Tick for ${scheduledFor.toISOString()}`)
  },
})

/**
 * Runs only when it is scheduled or enqueued, for example from the command line:
 *
 *   npx heart schedule tea --job remind --user ann --in 3s --input '{"text":"Tea is ready"}' \
 *     --nats nats://127.0.0.1:4222
 */
export const remind = defineJob({
  name: 'remind',
  input: z.object({ text: z.string() }),
  run({ input, userId, log }) {
    log.info(`Reminder for ${userId}: ${input.text}`)
  },
})
