import { useMutation } from '@tanstack/preact-query'
import { createContext, type VNode } from 'preact'
import { useContext, useId, useRef } from 'preact/hooks'
import type { Action } from '../../api.ts'
import { queryClient, request } from '../data.ts'
import { counted } from '../format.ts'

export interface Notice {
  text: string
  failed?: boolean
  runId?: string | undefined
}

/**
 * Provides the function that shows an action's outcome. A read-only dashboard provides `undefined`, which hides every
 * `ActionButton`.
 */
export const NotifyContext = createContext<((notice: Notice) => void) | undefined>(undefined)

interface Outcome {
  outcome?: string
  jobId?: string
  heartbeats?: number
  runs?: number
}

interface Wording {
  label: string
  successMessage(outcome: Outcome): string
  /** Describes an effect that cannot be undone. An action with a warning asks for confirmation first. */
  warning?: string
}

const unlessUnchanged =
  (text: string) =>
  ({ outcome }: Outcome): string =>
    outcome === 'unchanged' || outcome === 'absent' ? 'Nothing changed: it was so already.' : text

const WORDING: Record<Action, Wording> = {
  pause: { label: 'Pause', successMessage: unlessUnchanged('Paused. It will not fire until it is resumed.') },
  resume: { label: 'Resume', successMessage: unlessUnchanged('Resumed.') },
  trigger: { label: 'Trigger now', successMessage: () => 'One extra run was submitted.' },
  retry: { label: 'Retry', successMessage: () => 'The run was given fresh attempts.' },
  cancel: {
    label: 'Cancel heartbeat',
    successMessage: unlessUnchanged('Cancelled.'),
    warning: 'It is removed for good, and never fires again. A run that has already fired is left to finish.',
  },
  cancelWorkflow: {
    label: 'Cancel workflow',
    successMessage: ({ heartbeats = 0, runs = 0 }) =>
      `Removed ${counted(heartbeats, 'heartbeat')} and cancelled ${counted(runs, 'run')}.`,
    warning:
      'All its heartbeats are removed and its pending runs cancelled, for good. Running ones are left to finish.',
  },
}

/** A button that performs an action on a heartbeat, run or workflow, and reports the outcome in a toast. */
export function ActionButton({
  action,
  id,
  look,
}: {
  action: Action
  id: string
  look?: 'primary' | 'small'
}): VNode | null {
  const notify = useContext(NotifyContext)
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  const { label, successMessage, warning } = WORDING[action]
  const { mutate, isPending } = useMutation({
    mutationFn: () => request<Outcome>(action, { id }, { method: 'POST' }),
    onSuccess: (outcome) => notify?.({ text: successMessage(outcome), runId: outcome.jobId }),
    onError: ({ message }) => notify?.({ text: message, failed: true }),
    onSettled: () => void queryClient.invalidateQueries(),
  })
  if (!notify) return null
  const act = (): void => {
    dialog.current?.close()
    if (!isPending) mutate()
  }
  return (
    <>
      {/* `aria-disabled` instead of `disabled`, which would make the button lose the keyboard focus. */}
      <button
        type="button"
        class={warning ? 'danger' : look}
        aria-disabled={isPending}
        onClick={warning ? () => dialog.current?.showModal() : act}
      >
        {label}
      </button>
      {warning && (
        <dialog ref={dialog} aria-labelledby={titleId}>
          <h2 id={titleId}>{label}?</h2>
          <p class="id">{id}</p>
          <p>{warning}</p>
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Keep it
            </button>
            <button type="button" class="danger primary" onClick={act}>
              Yes, cancel it
            </button>
          </div>
        </dialog>
      )}
    </>
  )
}
