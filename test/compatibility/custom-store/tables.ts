export interface Layout {
  columns: Record<string, 'text' | 'integer'>
  indexes: { match?: string; order?: string }[]
}

const owned = { id: 'text', job: 'text', userId: 'text', workflowId: 'text', state: 'text' } as const
const byTime = [{ order: 'wakeAt' }, { order: 'keptSince' }]
const listedBy = (...columns: string[]) => columns.map((match) => ({ match, order: 'position' }))

/** The tables of format 1, as release 0.1 gave them to the authors of stores. Their stores know no others. */
export const FORMAT_1: Record<string, Layout> = {
  heartbeats: {
    columns: { ...owned, wakeAt: 'integer', keptSince: 'integer', data: 'text' },
    indexes: [...byTime, ...listedBy('job', 'userId', 'workflowId', 'state')],
  },
  runs: {
    columns: {
      ...owned,
      heartbeatId: 'text',
      readyAt: 'integer',
      wakeAt: 'integer',
      keptSince: 'integer',
      openFor: 'text',
      gate: 'text',
      progress: 'text',
      data: 'text',
    },
    indexes: [
      { match: 'job', order: 'readyAt' },
      ...byTime,
      { match: 'openFor' },
      ...listedBy('gate', 'job', 'userId', 'workflowId', 'heartbeatId', 'state'),
    ],
  },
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
    indexes: [{ order: 'keptSince' }, ...listedBy('userId')],
  },
  receipts: {
    columns: { id: 'text', sequence: 'integer', expiresAt: 'integer', reply: 'text' },
    indexes: [{ order: 'expiresAt' }],
  },
  notes: { columns: { id: 'text', expiresAt: 'integer', data: 'text' }, indexes: [{ order: 'expiresAt' }] },
}
