import { storeFailed } from '../failures.ts'
import { SEVERAL_HOSTS_ADVICE, URL_ADVICE } from './failures.ts'

/** Captures what stands between the credentials and the path, and the query. */
const URL_SHAPE = /^postgres(?:ql)?:\/\/(?:[^/?#]*@)?([^/?#@]*)(?:\/[^@?#]*)?(?:\?([^=@#]*=[^#]*)?)?$/

/** The startup parameter `options`, if it sets the search_path and nothing else. A backslash escapes a space in it. */
const SEARCH_PATH_OPTION = /^\s*(?:-c\s*|--)search[_-]path=((?:\\.|[^\s\\])+)\s*$/

/**
 * Refuses a URL that the driver would misread. Given a malformed one, the driver can mistake part of the password for
 * the host or the database name, and print it in an error. For the same reason, these messages quote nothing.
 */
export function checkUrl(url: string): void {
  const parts = URL_SHAPE.exec(url)
  if (!parts) throw storeFailed(`The PostgreSQL URL is malformed. ${URL_ADVICE}`)
  const host = new URLSearchParams(parts[2]).getAll('host').at(-1) || (parts[1] ?? '')
  const isSocketFolder = /^(\/|%2f)/i.test(host)
  if (host.includes(',') && !isSocketFolder) {
    throw storeFailed(`The PostgreSQL URL names multiple hosts. ${SEVERAL_HOSTS_ADVICE}`)
  }
}

/**
 * Takes `options=-csearch_path=…` out of a URL. A pooler refuses that startup parameter, or drops it and thereby gives
 * separate stores the same schema, so behind a pooler the store applies the search_path itself.
 */
export function splitSearchPath(url: string): { url: string; searchPath?: string } {
  const queryStart = url.indexOf('?') + 1
  const pairs = queryStart ? url.slice(queryStart).split('&') : []
  for (const [at, pair] of pairs.entries()) {
    const searchPath = SEARCH_PATH_OPTION.exec(new URLSearchParams(pair).get('options') ?? '')?.[1]
    if (searchPath === undefined) continue
    return {
      url: url.slice(0, queryStart) + pairs.toSpliced(at, 1).join('&'),
      searchPath: searchPath.replace(/\\(.)/g, '$1'),
    }
  }
  return { url }
}
