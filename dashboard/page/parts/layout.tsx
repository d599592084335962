import type { ComponentChildren, VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import type { Loaded } from '../data.ts'

type Children = { children?: ComponentChildren }

/** A page's heading, which also sets the title of the browser tab. Its children are the page's actions. */
export function Heading(props: Children & { title: string; kind?: string; badge?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${props.title} · Heart`
  }, [props.title])
  return (
    <div class="heading">
      <div>
        {props.kind && <p class="kind">{props.kind}</p>}
        <div class="title">
          <h1>{props.title}</h1>
          {props.badge}
        </div>
      </div>
      <div class="actions">{props.children}</div>
    </div>
  )
}

export function Card({ title, aside, children }: Children & { title?: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      {title && (
        <header>
          <h2>{title}</h2>
          {aside}
        </header>
      )}
      {children}
    </section>
  )
}

export function Empty({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  )
}

/** Renders `children` once the data has loaded, or else a placeholder. During an outage the last data stays. */
export function Await<Data>({ loaded, children }: { loaded: Loaded<Data>; children(data: Data): VNode }): VNode {
  const { data, error } = loaded
  if (data && (!error || error.isOutage)) return children(data)
  if (!error) return <div class="empty loading">Loading…</div>
  if (error.isOutage)
    return <Empty title="Nothing to show while disconnected">This fills in once a Heart answers.</Empty>
  return <Empty title={error.status === 404 ? 'Not found' : 'This cannot be shown'}>{error.message}</Empty>
}

/** A list of labels and values. A value that is `undefined`, `false` or empty is left out. */
export function DetailList({ of }: { of: Record<string, ComponentChildren> }): VNode {
  const present = Object.entries(of).filter(([, value]) => value !== undefined && value !== false && value !== '')
  return (
    <dl class="detail-list">
      {present.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

export function InputCard({ input }: { input: unknown }): VNode {
  return (
    <Card title="Input">
      {input === undefined ? <p class="note">None.</p> : <pre>{JSON.stringify(input, null, 2)}</pre>}
    </Card>
  )
}
