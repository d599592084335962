import { isIPv4 } from 'node:net'
import type { MiddlewareHandler } from 'hono'
import { secureHeaders } from 'hono/secure-headers'
import { HeartError, quote } from '../events/contract/errors.ts'
import type { DashboardSettings } from './options.ts'

/** Whether a host, as a URL writes it, can only be this machine. */
export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'))
}

const SELF = ["'self'"]
const NONE = ["'none'"]

export const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  // It would bind the whole domain of an application that mounts the dashboard.
  strictTransportSecurity: false,
})

/**
 * Keeps other sites' pages out: `Host` gives away a name that was rebound to this address, and `Origin` a request
 * from elsewhere. A rebound name has neither the token nor its cookie, so a token can stand in for a list of names.
 */
export function ownSiteOnly({ hosts, token }: DashboardSettings): MiddlewareHandler {
  const takesAnyName = token !== undefined && !hosts.length
  return (context, next) => {
    const { host, hostname } = new URL(context.req.url)
    if (!takesAnyName && !isLoopback(hostname) && !hosts.includes(hostname)) {
      const message = `The dashboard does not answer to the host ${quote(hostname)}. Set a token, or list the name in \`hosts\`.`
      throw new HeartError('FORBIDDEN', message)
    }
    const origin = context.req.header('origin')
    // Behind a proxy that rewrites `Host`, only the browser knows that the page is the dashboard's own.
    const isOwn = context.req.header('sec-fetch-site') === 'same-origin' || origin?.replace(/^https?:\/\//, '') === host
    if (origin === undefined || isOwn) return next()
    throw new HeartError('FORBIDDEN', `A page at ${quote(origin)} may not use the dashboard. Open it directly.`)
  }
}

/** No route reads a body, so none is buffered, and a body parser in front of the dashboard does no harm. */
export const noBody: MiddlewareHandler = ({ req }, next) => {
  if (Number(req.header('content-length') ?? 0) === 0 && !req.header('transfer-encoding')) return next()
  throw new HeartError('LIMIT_EXCEEDED', 'The dashboard takes no request body. Put the fields in the query string.')
}
