import { stat } from 'node:fs/promises'
import type { Client } from '../../events/client/client.ts'
import { HeartError, hasCode, messageOf, quote } from '../../events/contract/errors.ts'
import { chunksOf, linesOf } from '../input/files.ts'
import { parseJson, textOf } from '../input/json-text.ts'
import { Progress } from '../output/progress.ts'
import { fail, present, reportOf } from '../output/terminal.ts'
import { warnings } from '../output/warnings.ts'
import { counted } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/session.ts'

const MIB = 1024 * 1024
/** Twice what an export's largest line takes, which is a run with its heartbeat's input and its own. */
const MAX_LINE_BYTES = 2 * MIB
/** Enough unanswered lines that the Heart always has a full batch. */
const WINDOW = { lines: 1500, bytes: 4 * MIB }
const ONE_A_LINE = 'Write one record a line, ended by LF or CRLF, with no array around them.'

type Outcome = 'imported' | 'present' | 'blank' | { error: unknown }
type Totals = Record<'imported' | 'present' | 'refused', number>

export async function importFile(path: string, flags: SessionFlags): Promise<void> {
  const progress = new Progress(path === '-' ? 0 : await sizeOf(path))
  await withHeart(
    flags,
    async (client) => {
      const totals = await importLines(client, linesOf(chunksOf(path), MAX_LINE_BYTES), progress).finally(() =>
        progress.clear(),
      )
      if (!Object.values(totals).some(Boolean)) warnings.warn('The file holds no records, as a failed export leaves it')
      const [there, refused] = [totals.present, totals.refused].map((count) => count.toLocaleString('en'))
      await present(flags, [totals], () => [
        `Imported ${counted(totals.imported, 'line')}; ${there} already there, ${refused} refused.`,
      ])
    },
    { creates: true },
  )
}

/** Asked before the store is opened, so that a mistyped file does not leave a new store behind. */
async function sizeOf(path: string): Promise<number> {
  const refuse = (why: string): never => {
    throw new HeartError('VALIDATION_FAILED', `The file ${quote(path)} cannot be read: ${why}.`)
  }
  const file = await stat(path).catch((error: unknown) => refuse(messageOf(error)))
  return file.isDirectory() ? refuse('it is a directory') : file.size
}

/** Requests with no key share one lane, so the Heart applies the lines in the order of the file. */
async function importLines(
  client: Client,
  lines: AsyncIterable<Buffer | undefined>,
  progress: Progress,
): Promise<Totals> {
  const totals: Totals = { imported: 0, present: 0, refused: 0 }
  const unanswered: { size: number; outcome: Promise<Outcome> }[] = []
  let bytes = 0
  let number = 0
  const settle = async (isEnough: () => boolean): Promise<void> => {
    for (let line = unanswered[0]; line && !isEnough(); line = unanswered[0]) {
      const outcome = await line.outcome
      unanswered.shift()
      bytes -= line.size
      number++
      if (typeof outcome === 'object') {
        progress.clear()
        reportLine(number, outcome.error)
        totals.refused++
      } else if (outcome !== 'blank') totals[outcome]++
      progress.advance(line.size + 1)
    }
  }
  for await (const line of lines) {
    const size = line?.length ?? 0
    unanswered.push({ size, outcome: send(client, line).catch((error: unknown) => ({ error })) })
    bytes += size
    await settle(() => unanswered.length < WINDOW.lines && bytes < WINDOW.bytes)
  }
  await settle(() => false)
  return totals
}

async function send(client: Client, bytes: Buffer | undefined): Promise<Outcome> {
  if (!bytes) throw new HeartError('LIMIT_EXCEEDED', `It is longer than ${MAX_LINE_BYTES / MIB} MiB. ${ONE_A_LINE}`)
  const text = textOf(bytes, 'It').trim()
  if (!text) return 'blank'
  const line = parseJson(text, 'It', ONE_A_LINE)
  if (typeof line !== 'object' || line === null || Array.isArray(line))
    throw new HeartError('VALIDATION_FAILED', `It is not a JSON object. ${ONE_A_LINE}`)
  return (await client.call('admin.import', { line: line as Record<string, unknown> })).outcome
}

/** What is no fault of the line would befall every later one too. */
function reportLine(number: number, error: unknown): void {
  if (hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED', 'FORBIDDEN'))
    throw new HeartError(error.code, `The import stopped at line ${number}, and is safe to repeat. ${error.message}`)
  fail(`Line ${number}: ${reportOf(error)}`)
}
