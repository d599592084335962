import { type FileHandle, open } from 'node:fs/promises'
import { dirname } from 'node:path'
import pLimit from 'p-limit'
import { z } from 'zod'
import { validate } from '../events/contract/errors.ts'
import type { HeartbeatEvent } from '../events/contract/events.ts'
import type { Gap } from '../events/feeds/log-reader.ts'
import type { JobDispatcher } from '../jobs/dispatcher.ts'
import { type AttachOptions, Stethoscope } from './stethoscope.ts'
import { withoutInputs } from './without-inputs.ts'

const auditArguments = z.strictObject({ path: z.string().min(1), includeInputs: z.boolean().default(false) })
const NEWLINE = 0x0a

/**
 * Appends each heartbeat event to a file, as a line of JSON. When attached with `durable`, it syncs the file to disk
 * before its cursor advances, so a crash loses no event.
 */
export class JsonLinesAudit extends Stethoscope {
  readonly #settings: z.output<typeof auditArguments>
  /** An application may call `flush` while an event is being written, to rotate the file. */
  readonly #oneAtATime = pLimit(1)
  #file: FileHandle | undefined
  /**
   * The lines written since the last sync. When a sync fails, the system may discard them and let the next sync succeed,
   * so they are written again. An audit that is not durable keeps none, because nothing makes it sync.
   */
  #unsynced: string[] | undefined = []

  constructor(path: string, options: { includeInputs?: boolean } = {}) {
    super()
    this.#settings = validate(auditArguments, { ...options, path }, 'audit options')
  }

  override async attach(dispatcher: JobDispatcher, options: AttachOptions = {}): Promise<void> {
    await super.attach(dispatcher, options)
    this.#unsynced = options.durable === undefined ? undefined : (this.#unsynced ?? [])
  }

  override onEvent(event: HeartbeatEvent): Promise<void> {
    return this.#append(this.#settings.includeInputs ? event : withoutInputs(event))
  }

  override onGap(gap: Gap): Promise<void> {
    return this.#append({ type: 'Gap', ...gap })
  }

  /** Syncs the file to disk and closes it. The next event reopens the path, which lets log rotation work. */
  override flush(): Promise<void> {
    return this.#oneAtATime(async () => {
      if (this.#unsynced?.length) this.#file ??= await this.#open()
      await this.#syncAndClose()
    })
  }

  #append(record: object): Promise<void> {
    const line = `${JSON.stringify(record)}\n`
    return this.#oneAtATime(async () => {
      try {
        this.#file ??= await this.#open()
        await this.#file.appendFile(line)
        this.#unsynced?.push(line)
      } catch (error) {
        await this.#syncAndClose()
        throw error
      }
    })
  }

  /**
   * Opens the file for appending, and writes the lines whose sync failed. If a crash or a full disk left an incomplete
   * last line, this first adds a newline, so that the next record starts on a line of its own.
   */
  async #open(): Promise<FileHandle> {
    const file = await open(this.#settings.path, 'a+')
    try {
      const { size } = await file.stat()
      if (size === 0) await syncFolder(dirname(this.#settings.path))
      else if ((await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== NEWLINE) await file.appendFile('\n')
      if (this.#unsynced?.length) await file.appendFile(this.#unsynced.join(''))
      return file
    } catch (error) {
      await file.close()
      throw error
    }
  }

  async #syncAndClose(): Promise<void> {
    const file = this.#file
    if (!file) return
    this.#file = undefined
    await file.sync().finally(() => file.close())
    this.#unsynced &&= []
  }
}

/** Syncs a folder, so that a file just created in it survives a power loss. Windows neither needs nor allows this. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return
  const folder = await open(path, 'r')
  await folder.sync().finally(() => folder.close())
}
