// Sends each reader a digest at 08:00 in the reader's own time zone, with or without daylight saving time.

import { defineJob, type JobDispatcher, Recurrence } from 'heart-scheduler'
import { z } from 'zod'

const greetings = { en: 'Good morning', fr: 'Bonjour' }

export const digest = defineJob({
  name: 'digest',
  input: z.object({ lang: z.enum(['en', 'fr']) }),
  run({ input, userId, scope, log }) {
    // The log stands in for a mailer. Give a real one the run's `id` as its idempotency key.
    log.info(`${greetings[input.lang]}, ${userId}! Here is the news from ${scope.tenant}.`)
  },
})

export interface Reader {
  id: string
  tenant: string
  lang: keyof typeof greetings
  timeZone: string
}

/**
 * Safe to call at every start and after every change of settings: the id is the same each time, so the reader's
 * heartbeat is replaced and never duplicated.
 */
export async function subscribe(dispatcher: JobDispatcher, reader: Reader): Promise<void> {
  await dispatcher.scheduleHeartbeat(
    {
      id: `digest:${reader.id}`,
      job: digest,
      input: { lang: reader.lang },
      recurrence: Recurrence.Cron('0 8 * * *', reader.timeZone),
      // After an outage, send the digest up to two hours late. Any later, skip that day's digest.
      maxLateness: '2h',
    },
    reader.id,
    { scope: { tenant: reader.tenant } },
  )
}

export async function unsubscribe(dispatcher: JobDispatcher, reader: Reader): Promise<void> {
  await dispatcher.cancelHeartbeat(`digest:${reader.id}`)
}
