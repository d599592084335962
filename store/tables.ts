export interface Table {
  /** Each column's type. `id` is unique. `data` holds, as JSON, whatever nobody searches for. */
  columns: Record<string, 'text' | 'integer'>
  /** The reads that must be fast besides those by `id`: a column to match, a column to order by, or both. */
  indexes: { match?: string; order?: string }[]
}

/** All that a store keeps. Times are ms since 1970. Every table but `events` also has a store-given `position`. */
export const tables = {
  heartbeats: {
    columns: {
      id: 'text',
      job: 'text',
      userId: 'text',
      workflowId: 'text',
      state: 'text',
      /** When a Heart must next look at it. */
      wakeAt: 'integer',
      /** Where its retention starts, once it has ended. */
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
      /** From when a worker may take it. */
      readyAt: 'integer',
      /** When its lease expires, or it becomes too late to start. */
      wakeAt: 'integer',
      keptSince: 'integer',
      /** Its heartbeat's id, for as long as it is unfinished. */
      openFor: 'text',
      /** The job's limit that it counts against, or the conversation that it waits for. */
      gate: 'text',
      /** As JSON, what changes and is not searched for. Its `data` never changes. */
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
  /** The log. A row holds the events that one step caused for one heartbeat, and its id is the last one's `seq`. */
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
  /** First answers, for requests that are repeated. */
  receipts: {
    columns: { id: 'text', sequence: 'integer', expiresAt: 'integer', reply: 'text' },
    indexes: [{ order: 'expiresAt' }],
  },
  /** Small facts under ids of the form `kind:key`, such as the log's head and durable cursors. */
  notes: { columns: { id: 'text', expiresAt: 'integer', data: 'text' }, indexes: [{ order: 'expiresAt' }] },
} satisfies Record<string, Table>

export type TableName = keyof typeof tables
