import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'

const KEY = 'heart-theme'

/** A button that switches between light and dark. Until it is first pressed, the page follows the system's theme. */
export function ThemeSwitch(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem(KEY))
  useLayoutEffect(() => {
    if (!theme) return
    document.documentElement.dataset.theme = theme
    localStorage.setItem(KEY, theme)
  }, [theme])
  const toggle = (): void => {
    const isDark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches
    setTheme(isDark ? 'light' : 'dark')
  }
  return (
    <button type="button" class="icon" aria-label="Switch between light and dark" onClick={toggle}>
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  )
}
