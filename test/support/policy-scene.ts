import { defineJob, type HeartOptions } from '../../index.ts'
import { at, type Setting, World } from './world.ts'

/** The reverse of `at`: `10:05` or `10:05:30` on the day on which worlds start, and `2027-01-05T10:05` on another. */
export function timeOf(instant: Date | number): string {
  return new Date(instant)
    .toISOString()
    .replace(/(:00)?\.000Z$|Z$/, '')
    .replace('2027-01-04T', '')
}

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = []
  for await (const item of items) list.push(item)
  return list
}

/** The error code if the call rejects, and otherwise its result. */
export function codeOf(call: Promise<unknown>): Promise<unknown> {
  return call.catch((error) => error.code)
}

/** A short text such as `fired 10:05` for an event that fires, skips, pauses, resumes or ends a heartbeat. */
function wordsFor(event): string | undefined {
  const earlier = event.missed ? ` and ${event.missed} before` : ''
  switch (event.type) {
    case 'HeartbeatFired':
      return event.triggeredBy ? 'triggered' : `fired ${timeOf(event.scheduledFor)}${earlier}`
    case 'HeartbeatFireFailed':
      return `${event.failure.code} ${timeOf(event.scheduledFor)}${earlier}`
    case 'HeartbeatSkipped':
      return `${event.reason} ${timeOf(event.scheduledFor)}${event.count > 1 ? ` and ${event.count - 1} before` : ''}`
    case 'HeartbeatPaused':
      return `paused: ${event.reason}`
    case 'HeartbeatResumed':
      return 'resumed'
    case 'HeartbeatEnded':
      return `ended: ${event.reason}`
  }
}

/** A world with a Heart, and jobs that record each start in `started` and can be held until the test releases them. */
export async function createScene(
  setting: Setting,
  { now = '10:00', ...options }: HeartOptions & { now?: string } = {},
) {
  const world = await World.create(setting, { now })
  let heart = await world.heart(options)
  const started: { id: string; job: string; input: unknown; at: string; for: string }[] = []
  const held: (() => void)[] = []

  return {
    world,
    started,

    /** With `holds`, each run waits for `release` before its `run` is called. */
    job(
      name: string,
      { holds = false, run = (_context): unknown => undefined, ...traits }: Record<string, unknown> = {},
    ) {
      return defineJob({
        name,
        ...traits,
        async run(context) {
          const { id, input, scheduledFor } = context
          started.push({ id, job: name, input, at: timeOf(world.clock.now()), for: timeOf(scheduledFor) })
          if (holds) await new Promise<void>((resolve) => held.push(resolve))
          await run(context)
        },
      })
    },

    /** Releases the run that has been held longest. */
    async release(): Promise<void> {
      await world.settle()
      const next = held.shift()
      if (!next) throw new Error('No run is being held.')
      next()
      await world.settle()
    },

    /** Steps the clock to each of these times in turn. */
    async visit(...times: string[]): Promise<void> {
      for (const time of times) await world.skipTo(time)
    },

    /** Stops the Heart, and starts another at this time. */
    async downUntil(time: string): Promise<void> {
      await world.finish(heart.stop())
      world.clock.setWallTime(at(time))
      heart = await world.heart(options)
      await world.advance(200)
    },

    /** What happened to a heartbeat, in order, as in `['fired 10:05', 'resumed']`. */
    decisions(id: string): string[] {
      return world.events.flatMap((event) => ('seq' in event && event.heartbeatId === id && wordsFor(event)) || [])
    },
  }
}
