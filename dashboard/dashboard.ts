import type { IncomingMessage, ServerResponse } from 'node:http'

/** The dashboard, with `/metrics`, `/healthz` and `/readyz`, to mount in an application's own server. */
export interface Dashboard {
  /** For servers built on `Request` and `Response`. */
  fetch(request: Request): Promise<Response>
  /** For `node:http` and Express. */
  listener(request: IncomingMessage, response: ServerResponse): Promise<void>
  /** Ends the live feeds, which would keep the server from closing. */
  stop(): Promise<void>
}
