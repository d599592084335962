import { QueryClient, useQuery } from '@tanstack/preact-query'
import type { Reads } from '../api.ts'

/** The type of a value after a round trip through JSON, which turns each `Date` into a string. */
export type Json<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Json<Value[Key]> }
    : Value

type Replies = Json<Reads> & { session: { readOnly: boolean } }
export type Reply<Name extends keyof Replies> = Replies[Name]
export type Params = Record<string, string | undefined>

/** The path that the dashboard is mounted at. Every page is directly under it, so it is the URL's parent path. */
export const BASE = location.pathname.slice(0, location.pathname.lastIndexOf('/'))

const POLL_INTERVAL = 5000
/**
 * The Heart examines a limited number of rows for each page, so a filter that matches few records gives short or empty
 * pages. A listing reads up to this many pages to collect `ENOUGH_ROWS`, and then leaves it to the user to go on.
 */
const MAX_PAGES_PER_LOAD = 5
const ENOUGH_ROWS = 25

/** A request that failed. `status` is the HTTP status, or 0 if the dashboard's server did not answer. */
export class RequestError extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }

  get isOutage(): boolean {
    return this.status === 0 || this.status >= 500
  }
}

export const queryClient: QueryClient = new QueryClient({
  // Send requests even when the browser thinks that it is offline, since a server on localhost is still reachable.
  defaultOptions: {
    queries: { refetchInterval: POLL_INTERVAL, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
})

/** Appends the parameters to a path as a query string, leaving out the empty ones. */
export function withQuery(path: string, params: Params = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(params).flatMap(([key, value]) => (value ? [[key, value]] : []))),
  )
  return query ? `${path}?${query}` : path
}

/** Calls `/api/<name>` and returns the reply's body, or throws a `RequestError`. */
export async function request<Result>(name: string, params: Params, init: RequestInit = {}): Promise<Result> {
  const response = await fetch(withQuery(`${BASE}/api/${name}`, params), init).catch(() => undefined)
  const body = await response?.json().catch(() => undefined)
  if (body?.ok) return body
  if (response && body?.error) throw new RequestError(response.status, body.error.message)
  throw new RequestError(0, 'The dashboard’s server cannot be reached. Check that it is running.')
}

/** The last data that loaded, and the error if the latest request failed. Both can be set at once. */
export interface Loaded<Data> {
  data: Data | undefined
  error: RequestError | undefined
}

/**
 * Loads data and keeps it fresh. A failure is stored as part of the query's data, because TanStack Query clears the
 * error of a query without data each time it refetches, which would make the outage message flicker.
 */
function useLoaded<Data>(name: string, params: Params, load: (signal: AbortSignal) => Promise<Data>): Loaded<Data> {
  const queryKey = [name, params]
  const { data } = useQuery({
    queryKey,
    queryFn: ({ signal }): Promise<Loaded<Data>> =>
      load(signal).then(
        (data) => ({ data, error: undefined }),
        (error: RequestError) => ({ data: queryClient.getQueryData<Loaded<Data>>(queryKey)?.data, error }),
      ),
  })
  return data ?? { data: undefined, error: undefined }
}

/** Loads `GET /api/<name>`, and keeps the result fresh. */
export function useRead<Name extends keyof Replies>(name: Name, params: Params = {}): Loaded<Reply<Name>> {
  return useLoaded(name, params, (signal) => request(name, params, { signal }))
}

export interface Listing<Row> {
  rows: Row[]
  cursor?: string | undefined
}

/** Loads heartbeats or runs from `params.cursor` on, joining short pages into one. */
export function useListing<Row>(name: 'heartbeats' | 'runs', params: Params): Loaded<Listing<Row>> {
  return useLoaded(name, params, async (signal) => {
    const rows: Row[] = []
    let { cursor } = params
    for (let pages = 0; pages < MAX_PAGES_PER_LOAD; pages++) {
      const page = await request<Listing<Row>>(name, { ...params, cursor }, { signal })
      rows.push(...page.rows)
      cursor = page.cursor
      if (!cursor || rows.length >= ENOUGH_ROWS) break
    }
    return { rows, cursor }
  })
}
