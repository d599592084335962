import type { IncomingMessage, ServerResponse } from 'node:http'

/** The dashboard, with `/metrics`, `/healthz` and `/readyz`, to mount in an application's own server. */
export interface Dashboard {
  /** Handles a request, for servers built on the Fetch API's `Request` and `Response`. */
  fetch(request: Request): Promise<Response>
  /** Handles a request, for `node:http` and Express. */
  listener(request: IncomingMessage, response: ServerResponse): Promise<void>
  /** Ends the live event feeds. Call it before closing the server, which would otherwise wait for them. */
  stop(): Promise<void>
}
