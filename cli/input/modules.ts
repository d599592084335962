import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'
import { codeOf } from '../../store/failures.ts'

/** Imports one of the user's modules, by a path relative to the working directory. */
export async function loadModule(path: string): Promise<Record<string, unknown>> {
  const refuse = (why: string): HeartError => new HeartError('VALIDATION_FAILED', `The module ${quote(path)} ${why}`)
  if (!existsSync(path)) throw refuse(`does not exist. Give its path from ${process.cwd()}.`)
  try {
    return await import(pathToFileURL(resolve(path)).href)
  } catch (error) {
    const fix = codeOf(error) === 'ERR_UNKNOWN_FILE_EXTENSION' ? '. Compile it, or set NODE_OPTIONS=--import=tsx.' : ''
    throw refuse(`could not be loaded: ${messageOf(error)}${fix}`)
  }
}

/**
 * The options that a `--config` module exports, as its default or by name. They are not validated here: the Heart or
 * dispatcher that receives them does that.
 */
export async function loadConfig<Options extends object>(path: string | undefined): Promise<Partial<Options>> {
  if (!path) return {}
  const { default: defaults = {}, 'module.exports': _commonJs, ...named } = await loadModule(path)
  if (Object.prototype.toString.call(defaults) === '[object Object]')
    return { ...named, ...(defaults as Partial<Options>) }
  throw new HeartError('VALIDATION_FAILED', `The default export of ${quote(path)} must be an object of options.`)
}
