import { useEffect, useRef, useState } from 'preact/hooks'
import type { EventBatch } from '../event-streams.ts'
import { BASE, type Json, type Params, queryClient, withQuery } from './data.ts'

const RECONNECT_DELAY = 2000
const REFRESH_DELAY = 1000
/**
 * Queries that events do not refresh. `status` counts rows, which is too costly to ask of a busy Heart every second,
 * and `session` does not depend on events.
 */
const POLLED_ONLY: unknown[] = ['status', 'session']

/** Subscribes to the server's events unless `filter` is undefined. Returns whether the stream is connected. */
export function useEvents(filter: Params | undefined, onBatch: (batch: Json<EventBatch>) => void): boolean {
  const [connected, setConnected] = useState(false)
  const listener = useRef(onBatch)
  listener.current = onBatch
  const url = filter && withQuery(`${BASE}/api/events`, filter)
  useEffect(() => {
    if (!url) return
    let source: EventSource
    let timer: number | undefined
    const connect = (): void => {
      source = new EventSource(url)
      source.onmessage = ({ data }) => {
        setConnected(true)
        listener.current(JSON.parse(data))
      }
      // Reconnect here, because `EventSource` never retries after an HTTP error response.
      source.onerror = () => {
        source.close()
        setConnected(false)
        timer = window.setTimeout(connect, RECONNECT_DELAY)
      }
    }
    connect()
    return () => {
      source.close()
      clearTimeout(timer)
      setConnected(false)
    }
  }, [url])
  return connected
}

/**
 * Reloads the visible data shortly after each batch of events, and returns whether the stream is connected. A hidden
 * tab closes its stream, because a browser allows only six connections to a host.
 */
export function useLiveData(): boolean {
  const [hidden, setHidden] = useState(document.hidden)
  const timer = useRef<number>()
  useEffect(() => {
    const update = (): void => setHidden(document.hidden)
    document.addEventListener('visibilitychange', update)
    return () => document.removeEventListener('visibilitychange', update)
  }, [])
  return useEvents(hidden ? undefined : {}, () => {
    timer.current ??= window.setTimeout(() => {
      timer.current = undefined
      void queryClient.invalidateQueries(
        { predicate: ({ queryKey: [name] }) => !POLLED_ONLY.includes(name) },
        { cancelRefetch: false },
      )
    }, REFRESH_DELAY)
  })
}
