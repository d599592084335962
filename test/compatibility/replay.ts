import { readFileSync } from 'node:fs'
import { Validator } from '@cfworker/json-schema'
import type { JobDispatcher } from '../../index.ts'
import type { World } from '../support/world.ts'
import type { Step } from './recording.ts'

const read = (name: string) => readFileSync(new URL(`release-0.1/${name}`, import.meta.url), 'utf8')

export const surface = JSON.parse(read('surface.json'))
export const steps: Step[] = read('traffic.jsonl')
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line))
const { properties: schemas, $defs } = JSON.parse(read('schemas.json'))

/** A request of the recording, taken out of its batch, with the reply of the release and today's. */
export interface Exchange {
  /** Its line in `traffic.jsonl`. */
  line: number
  verb: string
  recorded
  reply
}

/** The fields whose values a Heart makes up, so that they differ in every replay. */
const MADE_UP = new Set(['id', 'jobId', 'workflowId', 'lease', 'log', 'cursor'])

/** Sends the recorded requests, at their times, over the dispatcher's bus. Returns the replies and the events as JSON. */
export async function replay(world: World, dispatcher: JobDispatcher) {
  const { bus } = dispatcher.service.client
  const events = []
  for (const type of surface.eventTypes) {
    bus.subscribe(`heart.v1.events.${type}`, (body) => events.push(...[JSON.parse(body)].flat()))
  }
  const todays = new Map<string, string>()
  const learnIds = (recorded, reply): void => {
    for (const [key, value] of Object.entries(recorded)) {
      if (reply?.[key] === undefined) continue
      if (value && typeof value === 'object') learnIds(value, reply[key])
      else if (MADE_UP.has(key) && typeof value === 'string' && !todays.has(value)) todays.set(value, reply[key])
    }
  }

  const exchanges: Promise<Exchange[]>[] = []
  for (const [index, step] of steps.entries()) {
    await world.advance(step.wait)
    if ('jumpTo' in step) {
      world.clock.setWallTime(step.jumpTo)
      continue
    }
    const body = JSON.stringify(step.request, (_key, value) => todays.get(value) ?? value)
    // Not awaited, because a poll is answered only when a later step has made work, or time has passed.
    exchanges.push(
      bus.request(step.subject, body, 60_000).then((text) => {
        const reply = JSON.parse(text)
        learnIds(step.reply, reply)
        return unbatched(index + 1, step, reply)
      }),
    )
  }
  return { exchanges: (await world.finish(Promise.all(exchanges))).flat(), events }
}

function unbatched(line: number, { subject, request, reply: recorded }, reply): Exchange[] {
  const verb = subject.replace('heart.v1.', '')
  if (!verb.endsWith('.batch')) return [{ line, verb, recorded, reply }]
  return request.requests.map((item, index) => ({
    line,
    verb: verb.replace('batch', item.verb),
    recorded: recorded.replies[index],
    reply: reply.replies?.[index] ?? reply,
  }))
}

/** Why the release's schema of this name rejects a value. */
function rejections(name: string, value: unknown): string[] {
  const { errors } = new Validator({ ...schemas[name], $defs }, '2020-12').validate(value)
  return errors.map(({ instanceLocation, error }) => `${name} ${instanceLocation}: ${error}`)
}

/** Why the release could not read an event. It skips an event of a type that it does not know. */
export function faultsOfEvent(event): string[] {
  return surface.eventTypes.includes(event.type) ? rejections(event.type, event) : []
}

/** Why the release could not read a reply. */
export function faultsOfReply({ verb, reply }: Pick<Exchange, 'verb' | 'reply'>): string[] {
  if (!reply.ok) return rejections('failure', reply.error)
  return [...rejections(verb, reply), ...(verb === 'log.read' ? reply.events.flatMap(faultsOfEvent) : [])]
}

export const verbs = Object.keys(schemas).filter((name) => name.includes('.'))
