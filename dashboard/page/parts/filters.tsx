import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { Link } from 'wouter-preact'
import type { UrlState } from '../url-state.ts'

const DEBOUNCE_DELAY = 250

/** A text field bound to one query parameter. It updates the URL once the user pauses typing. */
export function Field({ urlState, name, label }: { urlState: UrlState; name: string; label: string }): VNode {
  const input = useRef<HTMLInputElement>(null)
  const timer = useRef<number>()
  const latest = useRef(urlState)
  latest.current = urlState
  const value = urlState.params[name] ?? ''
  useEffect(() => {
    if (input.current && timer.current === undefined) input.current.value = value
  }, [value])
  useEffect(() => () => clearTimeout(timer.current), [])
  const onInput = (): void => {
    clearTimeout(timer.current)
    timer.current = window.setTimeout(() => {
      timer.current = undefined
      latest.current.go({ [name]: input.current?.value })
    }, DEBOUNCE_DELAY)
  }
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={256}
      autocapitalize="off"
      spellcheck={false}
      onInput={onInput}
    />
  )
}

export interface Tab {
  label: string
  value?: string
  count?: string | undefined
}

/** Links that choose among the values of one parameter. */
export function Tabs(props: { urlState: UrlState; name: string; label: string; tabs: Tab[] }): VNode {
  const { urlState, name } = props
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(({ label, value, count }) => (
        <Link key={label} href={urlState.with({ [name]: value })} aria-current={urlState.params[name] === value}>
          {label} {count && <span class="muted">{count}</span>}
        </Link>
      ))}
    </nav>
  )
}

/**
 * A tab for each state, with its count if the Heart reports one. The counts are overall totals, so they are hidden
 * while another filter is set.
 */
export function StateTabs(props: {
  urlState: UrlState
  states: string[]
  count(state: string): string | undefined
}): VNode {
  const { state: _state, cursor: _cursor, ...others } = props.urlState.params
  const isFiltered = Object.values(others).some(Boolean)
  const tabs = props.states.map((value) => ({
    label: value,
    value,
    count: isFiltered ? undefined : props.count(value),
  }))
  return <Tabs urlState={props.urlState} name="state" label="State" tabs={[{ label: 'all' }, ...tabs]} />
}

/** Links to the first and next pages of a list. `name` is the query parameter that holds the cursor. */
export function Pager({
  urlState,
  name,
  next,
}: {
  urlState: UrlState
  name: string
  next: string | undefined
}): VNode | null {
  if (!next && !urlState.params[name]) return null
  return (
    <nav class="pager" aria-label="Pages" onClickCapture={() => scrollTo(0, 0)}>
      {urlState.params[name] && <Link href={urlState.with({ [name]: undefined })}>← First page</Link>}
      {next && <Link href={urlState.with({ [name]: next })}>Next page →</Link>}
    </nav>
  )
}
