import { type Schema, Validator } from '@cfworker/json-schema'
import { closest } from 'fastest-levenshtein'
import type { Client } from '../../events/client/client.ts'
import { HeartError, messageOf, quote, shorten, validate } from '../../events/contract/errors.ts'
import { MAX_INPUT_BYTES } from '../../events/contract/limits.ts'
import { json } from '../../events/contract/values.ts'
import { warnings } from '../output/warnings.ts'
import { chunksOf } from './files.ts'
import { parseJson, textOf } from './json-text.ts'

/** Leaves room for any indentation of the largest input. */
const MAX_FILE_BYTES = 32 * MAX_INPUT_BYTES
const OVERRIDE = 'or give --force to schedule it anyway'

/** The value of `--input`: JSON, or `@` and the path of a file of it. */
export async function readInput(given: string): Promise<unknown> {
  if (!given.startsWith('@')) return validate(json, parseJson(given, '--input'), '--input')
  const what = `The input file ${quote(given.slice(1))}`
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of chunksOf(given.slice(1))) {
    chunks.push(chunk)
    size += chunk.length
    if (size > MAX_FILE_BYTES)
      throw new HeartError('LIMIT_EXCEEDED', `${what} is too large: an input is at most ${MAX_INPUT_BYTES / 1024} KiB.`)
  }
  return validate(json, parseJson(textOf(Buffer.concat(chunks), what), what), '--input')
}

/** The Heart takes a heartbeat for any job, and finds out when it fires. Someone who types one would rather know now. */
export async function checkJob(client: Client, name: string, input: unknown): Promise<void> {
  const { job } = await client.call('admin.getJob', { id: name })
  if (!job) {
    const names = (await client.call('admin.status', {})).jobs.map((declared) => declared.name)
    const hint = names.length ? `Did you mean ${quote(closest(name, names))}? Correct it` : 'Start its worker first'
    throw new HeartError('UNKNOWN_JOB', `Nobody has declared the job ${quote(name)}. ${hint}, ${OVERRIDE}.`)
  }
  const flaw = job.schema ? flawIn(input, job.schema) : undefined
  if (flaw)
    throw new HeartError(
      'VALIDATION_FAILED',
      `The input does not fit the job ${quote(name)}. ${flaw} Correct --input, ${OVERRIDE}.`,
    )
}

function flawIn(input: unknown, schema: Schema): string | undefined {
  if (input === undefined) {
    const keys = schema.required?.length ? `, with ${schema.required.map(quote).join(', ')}` : ''
    return schema['x-optional'] ? undefined : `It needs one${keys}.`
  }
  try {
    const { errors } = new Validator(schema, '2020-12').validate(input)
    // An error that only leads to deeper ones says nothing that they do not.
    const leaves = errors.filter(
      ({ keyword }) => !['properties', 'items', 'prefixItems', '$ref', 'false'].includes(keyword),
    )
    const told = (leaves.length ? leaves : errors).map(
      ({ instanceLocation, error }) => `input${decodeURI(instanceLocation.slice(1)).replaceAll('/', '.')}: ${error}`,
    )
    return told.length ? shorten(told.join(' '), 1000) : undefined
  } catch (error) {
    warnings.warn(
      { cause: messageOf(error) },
      "The job's schema cannot be used here, so only its worker checks the input",
    )
    return undefined
  }
}
