import { HeartError } from '../events/contract/errors.ts'

export function storeFailed(message: string, cause?: unknown): HeartError {
  return new HeartError('STORE_FAILED', message, cause === undefined ? undefined : { cause })
}

export function notOpen(): HeartError {
  return storeFailed('The store is closed. Open it, by starting its Heart, before using it.')
}

export function transactionEnded(): HeartError {
  return storeFailed('The transaction has ended. Use it only inside the function given to transact.')
}

export function writeInRead(): HeartError {
  return storeFailed(`A 'read' transaction tried to write. Use the mode 'write'.`)
}

/** The `code` that drivers and Node put on their errors, or `''`. */
export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : ''
}
