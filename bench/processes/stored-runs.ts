import Database from 'better-sqlite3'

/** Counts the runs that meet an SQL condition, up to `most`. It reads the database itself, and asks no Heart. */
export async function countRuns(store: string, condition: string, most?: number): Promise<number> {
  const limit = most === undefined ? '' : `LIMIT ${most}`
  const sql = `SELECT count(*) AS count FROM (SELECT 1 FROM heart_runs WHERE ${condition} ${limit}) AS found`
  if (store.startsWith('postgres://')) {
    const client = new (await import('pg')).Client(store)
    await client.connect()
    const { rows } = await client.query(sql).finally(() => client.end())
    return Number(rows[0].count)
  }
  const database = new Database(store, { readonly: true })
  const count = database.prepare(sql).pluck().get() as number
  database.close()
  return count
}
