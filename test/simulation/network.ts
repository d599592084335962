import { type Bus, DEFAULT_MAX_PAYLOAD, type Responder } from '../../events/bus/bus.ts'
import { HeartError } from '../../events/contract/errors.ts'
import { SUBJECT_PREFIX } from '../../events/contract/protocol.ts'
import type { History, Poll } from './history.ts'
import type { Host } from './timeline.ts'

/** Carries messages between hosts, and drops, delays and duplicates some. Random delays also reorder them. */
export class Network {
  readonly #servers = new Set<{ host: Host; prefix: string; responder: Responder }>()
  readonly #listeners = new Set<{ host: Host; subject: string; listener: (body: string) => void }>()

  constructor(private readonly history: History) {}

  busOf(host: Host): Bus {
    const isConnected = () => this.#isConnected(host)
    return {
      maxPayload: DEFAULT_MAX_PAYLOAD,
      get connected() {
        return isConnected()
      },
      open: async () => {},
      close: async () => {},
      request: (subject, body, timeout) => this.#request(host, subject, body, timeout),
      serve: (prefix, responder) => join(this.#servers, { host, prefix, responder }),
      subscribe: (subject, listener) => join(this.#listeners, { host, subject, listener }),
      publish: (messages) => {
        for (const { subject, body } of messages) {
          for (const to of this.#listeners) {
            if (to.subject !== subject || to.host.dead) continue
            const text = body()
            const deliver = () => this.#listeners.has(to) && to.listener(text)
            this.#send(host, subject, () => ({ host: to.host, deliver }))
          }
        }
      },
    }
  }

  #isConnected(host: Host): boolean {
    return host.cutOffUntil <= this.history.timeline.elapsed
  }

  #request(from: Host, subject: string, body: string, timeout: number): Promise<string> {
    const { chance, messages, polls, saidToExecute, timeline } = this.history
    const { requestId, sequence = 0, worker, poll: number, limit, runs, requests = [{ runs }] } = JSON.parse(body)
    const poll: Poll | undefined = number && { worker: from, limit, sent: timeline.moment() }
    if (poll) polls.set(`${worker}/${number}`, poll)
    if (requests.some((request) => request.runs?.length)) this.#maybeCutOffAtRenewal(from)
    if (requestId) messages.set(`${subject.slice(SUBJECT_PREFIX.length)}:${requestId}/${sequence}`, body)
    const noteExecuting = () => {
      for (const { id, lease } of runs ?? []) saidToExecute.set(id + lease, timeline.moment())
    }
    return new Promise((resolve, reject) => {
      const cancel = from.after(timeout, () => reject(new HeartError('HEART_UNAVAILABLE', 'no reply came')))
      const hear = (reply: string) => () => {
        if (poll && timeline.elapsed < poll.sent.elapsed + timeout && JSON.parse(reply).ok) poll.wasAnswered = true
        cancel()
        resolve(reply)
      }
      // Each copy of a duplicated request picks its server separately, as in a NATS queue group.
      this.#send(from, subject, (isCopy) => {
        if (poll && isCopy) poll.wasRepeated = true
        const to = chance.pick(
          [...this.#servers].filter(({ host, prefix }) => !host.dead && subject.startsWith(prefix)),
        )
        const deliver = async () => {
          if (!this.#servers.has(to)) return
          noteExecuting()
          const reply = await to.responder(subject, body)
          noteExecuting()
          if (poll && JSON.parse(reply).runs?.length === 0) poll.emptied ??= timeline.moment()
          this.#send(to.host, `the reply to ${subject}`, () => ({ host: from, deliver: hear(reply) }))
        }
        return to && { host: to.host, deliver }
      })
    })
  }

  /** Cuts a worker off as it renews: before the request leaves, before the reply arrives, or just after that. */
  #maybeCutOffAtRenewal(worker: Host): void {
    const { history } = this
    if (!this.#isConnected(worker) || !history.injects('cutOffAtRenewal')) return
    const cutOff = () => history.cutOff(worker, history.nearLeaseEdge())
    const delay = history.chance.pick([0, 0, 1, 30])
    if (delay) history.timeline.after(delay, cutOff)
    else cutOff()
  }

  #send(from: Host, what: string, route: (isCopy: boolean) => { host: Host; deliver(): unknown } | undefined): void {
    const { history } = this
    const { chance } = history
    if (!this.#isConnected(from)) return
    for (const isCopy of history.injects('repeat') ? [false, true] : [false]) {
      const to = route(isCopy)
      if (!to) continue
      const worker = [from, to.host].find(({ role }) => role === 'worker')
      if (history.injects('drop')) {
        if (worker) history.trouble('message', worker)
        history.note('network', () => `drops ${what} from ${from.name} to ${to.host.name}`)
        continue
      }
      const isLate = isCopy || history.injects('delay')
      const delay = chance.between(1, isLate ? chance.pick([30, 300, 3000, 12_000]) : 4)
      if (isLate) {
        if (worker) history.trouble('message', worker, delay)
        const fault = isCopy ? 'repeats' : 'delays'
        history.note('network', () => `${fault} ${what} from ${from.name} to ${to.host.name} (${delay} ms)`)
      }
      to.host.after(delay, () => this.#isConnected(to.host) && to.deliver())
    }
  }
}

function join<Member>(members: Set<Member>, member: Member): () => void {
  members.add(member)
  return () => void members.delete(member)
}
