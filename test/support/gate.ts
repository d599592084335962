/** Holds code back until the test lets it go: `opened` resolves when the test calls `open`. */
export function gate() {
  let open: () => void
  const opened = new Promise<void>((resolve) => {
    open = resolve
  })
  return { open, opened }
}
