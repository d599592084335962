import { useMutation } from '@tanstack/preact-query'
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { queryClient, request } from '../data.ts'
import icon from '../icon.svg'

/**
 * The sign-in form, which exchanges the token for a cookie. It keeps the URL, so a shared link still opens its page.
 */
export function SignIn(): VNode {
  const [token, setToken] = useState('')
  const { mutate, error } = useMutation({
    mutationFn() {
      // `fetch` throws on some characters in a header. A valid token is all visible ASCII, so replace anything else
      // with a space, and let the server reject it as a wrong token.
      const authorization = `Bearer ${token.trim().replace(/[^!-~]/g, ' ')}`
      return request('session', {}, { method: 'POST', headers: { authorization } })
    },
    onSuccess: () => queryClient.resetQueries(),
  })
  const submit = (event: Event): void => {
    event.preventDefault()
    mutate()
  }
  return (
    <main>
      <form class="card sign-in" onSubmit={submit}>
        <img src={icon} alt="" width={36} height={36} />
        <h1>Sign in to Heart</h1>
        <label for="token">Token</label>
        <input
          id="token"
          type="password"
          autocomplete="current-password"
          required
          autofocus
          onInput={(event) => setToken(event.currentTarget.value)}
        />
        {error && (
          <p class="error" role="alert">
            {'status' in error && error.status === 401 ? 'That is not the token.' : error.message}
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">Use the token that the server was given.</p>
      </form>
    </main>
  )
}
