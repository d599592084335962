import { type Failure, failureOf } from '../../events/contract/errors.ts'
import type { Granted } from '../runs/lease-grant.ts'

export function accepted(answer: object): string {
  return JSON.stringify({ ok: true, ...answer })
}

export function granted({ lease, runs }: Granted): string {
  return `{"ok":true,"lease":"${lease}","runs":[${runs.join(',')}]}`
}

export function refused(failure: Failure): string {
  return JSON.stringify({ ok: false, error: failureOf(failure) })
}
