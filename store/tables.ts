/** Describes one of a store's tables. */
export interface Table {
  /** Each column's type. `id` is unique. `data` holds, as JSON, the fields that no query filters or sorts by. */
  columns: Record<string, 'text' | 'integer'>
  /** The reads that must be fast besides those by `id`: a column to match, a column to order by, or both. */
  indexes: { match?: string; order?: string }[]
}

/**
 * The schema of every store. Times are ms since 1970. Every table except `events` also has a `position` column, which
 * the store assigns in the order of insertion.
 */
export const tables = {
  heartbeats: {
    columns: {
      id: 'text',
      job: 'text',
      userId: 'text',
      workflowId: 'text',
      state: 'text',
      /** When a Heart must next try to fire the heartbeat. */
      wakeAt: 'integer',
      /** When the heartbeat ended. Its retention period counts from this time. */
      keptSince: 'integer',
      data: 'text',
    },
    indexes: [
      { order: 'wakeAt' },
      { order: 'keptSince' },
      { match: 'job', order: 'position' },
      { match: 'userId', order: 'position' },
      { match: 'workflowId', order: 'position' },
      { match: 'state', order: 'position' },
    ],
  },
  runs: {
    columns: {
      id: 'text',
      job: 'text',
      userId: 'text',
      workflowId: 'text',
      heartbeatId: 'text',
      state: 'text',
      /** When a queued run is due. */
      readyAt: 'integer',
      /** When the run's lease expires or, for a pending run, when its deadline to start has passed. */
      wakeAt: 'integer',
      /** The start of the retention period of a completed or cancelled run. */
      keptSince: 'integer',
      /** The id of the run's heartbeat while the run is pending or running, and `null` afterwards. */
      openFor: 'text',
      /** Names the conversation that a pending run waits for. */
      gate: 'text',
      /** The fields that change, such as attempts, lease and error, as JSON. This lets `data` be written only once. */
      progress: 'text',
      data: 'text',
    },
    indexes: [
      { match: 'job', order: 'readyAt' },
      { order: 'wakeAt' },
      { order: 'keptSince' },
      { match: 'openFor' },
      { match: 'gate', order: 'position' },
      { match: 'job', order: 'position' },
      { match: 'userId', order: 'position' },
      { match: 'workflowId', order: 'position' },
      { match: 'heartbeatId', order: 'position' },
      { match: 'state', order: 'position' },
    ],
  },
  /**
   * The event log. A row holds the events that one change caused for one heartbeat, and its id is the `seq` of the
   * last of them.
   */
  events: {
    columns: { id: 'integer', at: 'integer', heartbeatId: 'text', data: 'text' },
    indexes: [{ match: 'heartbeatId', order: 'id' }],
  },
  jobs: { columns: { id: 'text', app: 'text', data: 'text' }, indexes: [] },
  workers: {
    columns: { id: 'text', app: 'text', expiresAt: 'integer', data: 'text' },
    indexes: [{ order: 'expiresAt' }],
  },
  workflows: {
    columns: { id: 'text', userId: 'text', keptSince: 'integer', data: 'text' },
    indexes: [{ order: 'keptSince' }, { match: 'userId', order: 'position' }],
  },
  /** The reply that a request first got, kept so that a retry gets the same reply and is not applied twice. */
  receipts: {
    columns: { id: 'text', sequence: 'integer', expiresAt: 'integer', reply: 'text' },
    indexes: [{ order: 'expiresAt' }],
  },
  /** Small key-value records with ids of the form `kind:key`, such as the event log's head and durable cursors. */
  notes: { columns: { id: 'text', expiresAt: 'integer', data: 'text' }, indexes: [{ order: 'expiresAt' }] },
} satisfies Record<string, Table>

export type TableName = keyof typeof tables
