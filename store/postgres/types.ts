// The parts of `pg` that Heart uses, declared here so that users can compile without `pg` or `@types/pg`.

/** A `pg` client, on its own or from a pool. */
export interface PostgresClient {
  query(text: string, values?: unknown[]): Promise<{ rows: Record<string, unknown>[] }>
}

/** A client that is checked out of a pool. */
export interface PostgresPoolClient extends PostgresClient {
  /** Whether the client sends a statement without waiting for the result of the previous one. */
  readonly pipeline?: boolean
  readonly processID?: number | null
  /** With `true`, the connection is closed instead of used again. */
  release(destroy?: boolean): void
  on(event: 'error', listener: (error: Error) => void): unknown
  off(event: 'error', listener: (error: Error) => void): unknown
}

/** A `pg.Pool`. */
export interface PostgresPool extends PostgresClient {
  /** Used only to distinguish a pool from a client, since both have `connect` and `query`. */
  readonly totalCount: number
  connect(): Promise<PostgresPoolClient>
  on(event: 'error', listener: (error: Error) => void): unknown
  off(event: 'error', listener: (error: Error) => void): unknown
}
