// The little that Heart needs of `pg`, spelled out so that users need neither the package nor its types.

/** A `pg` client, on its own or from a pool. */
export interface PostgresClient {
  query(text: string, values?: unknown[]): Promise<{ rows: Record<string, unknown>[] }>
}

/** A client that is checked out of a pool. */
export interface PostgresPoolClient extends PostgresClient {
  /** Whether it sends a statement before the last one is answered. */
  readonly pipeline?: boolean
  /** With `true`, the connection is closed instead of used again. */
  release(destroy?: boolean): void
  on(event: 'error', listener: (error: Error) => void): unknown
  off(event: 'error', listener: (error: Error) => void): unknown
}

/** A `pg.Pool`. */
export interface PostgresPool extends PostgresClient {
  /** Tells a pool from a client, which has `connect` and `query` too. */
  readonly totalCount: number
  connect(): Promise<PostgresPoolClient>
  on(event: 'error', listener: (error: Error) => void): unknown
  off(event: 'error', listener: (error: Error) => void): unknown
}
