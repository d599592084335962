import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { Link, Route, Switch, useLocation } from 'wouter-preact'
import { useRead, withQuery } from './data.ts'
import icon from './icon.svg'
import { useLiveData } from './live.ts'
import { Events } from './pages/events.tsx'
import { Heartbeat } from './pages/heartbeat.tsx'
import { Heartbeats, Runs } from './pages/lists.tsx'
import { Overview } from './pages/overview.tsx'
import { Run } from './pages/run.tsx'
import { SignIn } from './pages/sign-in.tsx'
import { Workflow } from './pages/workflow.tsx'
import { type Notice, NotifyContext } from './parts/action.tsx'
import { Badge } from './parts/labels.tsx'
import { ThemeSwitch } from './parts/theme-switch.tsx'

const SECTIONS: Record<string, string[]> = {
  Overview: ['/'],
  Heartbeats: ['/heartbeats', '/heartbeat'],
  Runs: ['/runs', '/run', '/workflow'],
  Events: ['/events'],
}
const NOTICE_DURATION = 6000

/** The root component: the sign-in form if the server asks for a token, and otherwise the dashboard. */
export function Shell(): VNode | null {
  const { data, error } = useRead('session')
  if (error?.status === 401) return <SignIn />
  return data || error ? <Dashboard readOnly={data?.readOnly} /> : null
}

function Dashboard({ readOnly }: { readOnly: boolean | undefined }): VNode {
  const [path] = useLocation()
  const [notice, setNotice] = useState<Notice>()
  const { error } = useRead('status')
  const main = useRef<HTMLElement>(null)
  // After navigation, move both the scroll position and the keyboard focus to the top of the new page.
  useEffect(() => {
    if (!path) return
    scrollTo(0, 0)
    main.current?.focus({ preventScroll: true })
  }, [path])
  return (
    <NotifyContext.Provider value={readOnly === false ? setNotice : undefined}>
      <TopBar path={path} readOnly={readOnly} isDown={error !== undefined} />
      <main ref={main} tabIndex={-1}>
        {error && (
          <p class="banner bad" role="alert">
            <strong>Disconnected.</strong> {error.message} What is shown may be out of date; this page keeps trying.
          </p>
        )}
        <Switch>
          <Route path="/heartbeats" component={Heartbeats} />
          <Route path="/heartbeat" component={Heartbeat} />
          <Route path="/runs" component={Runs} />
          <Route path="/run" component={Run} />
          <Route path="/workflow" component={Workflow} />
          <Route path="/events" component={Events} />
          <Route component={Overview} />
        </Switch>
      </main>
      <Toast notice={notice} dismiss={setNotice} />
    </NotifyContext.Provider>
  )
}

function TopBar({ path, readOnly, isDown }: { path: string; readOnly: boolean | undefined; isDown: boolean }): VNode {
  const isLive = useLiveData()
  const [label, tone] = isDown ? ['Disconnected', 'bad'] : isLive ? ['Live', 'good'] : ['Connecting', 'neutral']
  return (
    <header class="top">
      <Link href="/" class="brand">
        <img src={icon} alt="" width={22} height={22} /> Heart
      </Link>
      <nav aria-label="Sections">
        {Object.entries(SECTIONS).map(([name, paths]) => (
          <Link key={name} href={paths[0] ?? '/'} aria-current={paths.includes(path) && 'page'}>
            {name}
          </Link>
        ))}
      </nav>
      <div class="connection">
        {readOnly && <Badge label="read-only" />}
        <span class={`dot ${tone}`} />
        <span class="muted">{label}</span>
        <ThemeSwitch />
      </div>
    </header>
  )
}

/** Shows the outcome of an action. A success disappears by itself; a failure stays until it is dismissed. */
function Toast({ notice, dismiss }: { notice: Notice | undefined; dismiss(notice: undefined): void }): VNode {
  useEffect(() => {
    if (notice?.failed) return
    const timer = setTimeout(() => dismiss(undefined), NOTICE_DURATION)
    return () => clearTimeout(timer)
  }, [notice, dismiss])
  return (
    <div role="status">
      {notice && (
        <div class="card toast">
          <span class={`dot ${notice.failed ? 'bad' : 'good'}`} />
          <p>
            {notice.text} {notice.runId && <Link href={withQuery('/run', { id: notice.runId })}>See the run</Link>}
          </p>
          <button type="button" class="icon" aria-label="Dismiss" onClick={() => dismiss(undefined)}>
            ×
          </button>
        </div>
      )}
    </div>
  )
}
