import type { Reply } from '../contract/protocol.ts'
import type { Client } from './client.ts'

/** Resolves once every heartbeat has its new times after a `setCalendar`. A Heart would finish that by itself too. */
export async function followCalendarChange(client: Client, reply: Reply<'admin.setCalendar'>): Promise<void> {
  for (let { unfinished } = reply; unfinished; ) unfinished = (await client.call('admin.applyCalendars', {})).unfinished
}
