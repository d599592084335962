import type { StoredJob, StoredRun } from '../records/stored.ts'
import { idPart } from '../transaction/notes.ts'

// The queues are sorted text. These functions write names and numbers so that text order is the order wanted.

const TIME_DIGITS = 16
const SERIAL_DIGITS = 18
const COUNT_DIGITS = 7

/** The key under which a run shares its job with others. Runs that lack the job's scope key share the key `-`. */
export function keyOf({ userId, scope }: StoredRun, job: StoredJob | undefined): string {
  const by = job?.per?.key ?? 'user'
  if (by === 'user') return `u${idPart(userId)}`
  return Object.hasOwn(scope, by.scope) ? `s${idPart(String(scope[by.scope]))}` : '-'
}

export function keyNoteName(job: string, key: string): string {
  return `${idPart(job)}/${key}`
}

function digits(number: number, width: number): string {
  return String(Math.max(0, number)).padStart(width, '0')
}

/** Sorts by time. Every item that starts with a time can be read by `timeOf`. */
export function timedItem(time: number, name: string): string {
  return `${digits(time, TIME_DIGITS)}/${name}`
}

export function timeOf(item: string): number {
  return Number(item.slice(0, TIME_DIGITS))
}

/** Sorts runs by due time, and then in the order of their creation. */
export function runItem(dueAt: number, serial: number, id: string): string {
  return timedItem(dueAt, `${digits(serial, SERIAL_DIGITS)}/${id}`)
}

/** Whether a run is queued, with the due time and serial number that its item has. */
export function isQueuedAs({ id, readyAt, filed }: StoredRun, item: string): boolean {
  return readyAt !== undefined && filed !== undefined && runItem(readyAt, filed.serial, id) === item
}

export function runIdOf(item: string): string {
  return item.slice(TIME_DIGITS + SERIAL_DIGITS + 2)
}

/** Sorts as `share` does among equal priorities. */
export function rankItem({ running, served }: { running: number; served: number }, name: string): string {
  return `${digits(running, COUNT_DIGITS)}/${digits(served, SERIAL_DIGITS)}/${name}`
}

/** The name in a `timedItem` or a `rankItem`. */
export function nameOf(item: string): string {
  return item.slice(item.lastIndexOf('/') + 1)
}
