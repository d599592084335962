import { type FileHandle, open } from 'node:fs/promises'
import { dirname } from 'node:path'
import { z } from 'zod'
import { validate } from '../events/contract/errors.ts'
import type { HeartbeatEvent } from '../events/contract/events.ts'
import type { Gap } from '../events/feeds/log-reader.ts'
import { Stethoscope } from './stethoscope.ts'
import { withoutInputs } from './without-inputs.ts'

const auditArguments = z.strictObject({ path: z.string().min(1), includeInputs: z.boolean().default(false) })
const NEWLINE = 0x0a

/**
 * Appends each heartbeat event to a file, as a line of JSON. When attached with `durable`, it syncs the file to disk
 * before its cursor advances, so a crash loses no event.
 */
export class JsonLinesAudit extends Stethoscope {
  readonly #settings: z.output<typeof auditArguments>
  #file: FileHandle | undefined

  constructor(path: string, options: { includeInputs?: boolean } = {}) {
    super()
    this.#settings = validate(auditArguments, { ...options, path }, 'audit options')
  }

  override onEvent(event: HeartbeatEvent): Promise<void> {
    return this.#append(this.#settings.includeInputs ? event : withoutInputs(event))
  }

  override onGap(gap: Gap): Promise<void> {
    return this.#append({ type: 'Gap', ...gap })
  }

  /** Syncs the file to disk and closes it. The next event reopens the path, which lets log rotation work. */
  override async flush(): Promise<void> {
    await this.#file?.sync()
    await this.#close()
  }

  async #append(record: object): Promise<void> {
    try {
      this.#file ??= await this.#open()
      await this.#file.appendFile(`${JSON.stringify(record)}\n`)
    } catch (error) {
      await this.flush()
      throw error
    }
  }

  /**
   * Opens the file for appending. If a crash or a full disk left an incomplete last line, this adds a newline, so that
   * the next record starts on a line of its own.
   */
  async #open(): Promise<FileHandle> {
    const file = await open(this.#settings.path, 'a+')
    this.#file = file
    const { size } = await file.stat()
    if (size === 0) await syncFolder(dirname(this.#settings.path))
    else if ((await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== NEWLINE) await file.appendFile('\n')
    return file
  }

  async #close(): Promise<void> {
    const file = this.#file
    this.#file = undefined
    await file?.close()
  }
}

/** Syncs a folder, so that a file just created in it survives a power loss. Windows neither needs nor allows this. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return
  const folder = await open(path, 'r')
  await folder.sync().finally(() => folder.close())
}
