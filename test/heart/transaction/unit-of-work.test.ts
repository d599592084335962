import { expect, test } from 'vitest'
import { LeasedRunCache } from '../../../heart/transaction/leased-run-cache.ts'
import { perform, together } from '../../../heart/transaction/operation.ts'
import { UnitOfWork } from '../../../heart/transaction/unit-of-work.ts'

test('searches that are made together all see the earlier changes, on a store whose writes return promises', async () => {
  const ids = new Set(['old'])
  const transaction = {
    find: async () => [...ids].map((id) => ({ id })),
    count: async () => ids.size,
    remove: async (_table, [id]) => void ids.delete(id),
    insert: async (_table, [{ id }]) => void ids.add(id),
    update: async () => {},
    notify: async () => {},
  }
  const records = new UnitOfWork(transaction, new LeasedRunCache())
  records.removeUnread('notes', 'old')
  records.put('notes', { id: 'new', value: 0 })
  const found = []
  function* search() {
    found.push(yield* records.findRows('notes', { order: { column: 'id' } }))
  }

  await perform(together(search(), search()))

  expect(found).toEqual([[{ id: 'new' }], [{ id: 'new' }]])
})
