// A process that appends to a SQLite store's log, each row numbered after the last: count-up.ts FILE TIMES
import { defaultLogger } from '../../../events/runtime/logger.ts'
import { SqliteStore } from '../../../store/sqlite/store.ts'

const [path, times] = process.argv.slice(2)
const store = new SqliteStore(path)
await store.open({ logger: defaultLogger(), wake() {} })
for (let done = 0; done < Number(times); done++) {
  await store.transact('write', (transaction) => {
    const [last] = transaction.find({ table: 'events', order: { column: 'id', descending: true }, limit: 1 })
    transaction.insert('events', [{ id: (last?.id ?? 0) + 1, at: null, heartbeatId: null, data: null }])
  })
}
await store.close()
