import { messageOf, quote, shorten } from '../../events/contract/errors.ts'
import { SECOND } from '../../events/contract/time.ts'
import { inCleanContext } from '../../events/runtime/clean-context.ts'
import { type Clock, within } from '../../events/runtime/clock.ts'
import type { Admit, Submission } from '../records/settings.ts'
import type { AdmitAnswer, AdmitNeeded, Refusal } from './door.ts'

export const ADMIT_TIMEOUT = 5 * SECOND

/**
 * Calls the application's `admit` function, with a timeout.
 * Returning false, throwing or timing out refuses the run.
 */
export class AdmitHook {
  readonly #admit: Admit | undefined
  readonly #clock: Clock

  constructor(admit: Admit | undefined, clock: Clock) {
    this.#admit = admit
    this.#clock = clock
  }

  async ask({ submission }: AdmitNeeded): Promise<AdmitAnswer> {
    return { submission, refusal: await this.#refusalOf(JSON.parse(submission)) }
  }

  async #refusalOf(submission: Submission): Promise<Refusal | undefined> {
    const refused = (why: string, unanswered: boolean): Refusal => ({
      code: 'FORBIDDEN',
      message: `Job ${quote(submission.job)} was not admitted for user ${quote(submission.userId)}: the Heart's \`admit\` ${why}.`,
      unanswered,
    })
    try {
      const answer = inCleanContext(async () => this.#admit?.(submission))
      if (!(await within(this.#clock, ADMIT_TIMEOUT, answer))) return refused('gave no answer within 5 s', true)
      return (await answer) === false ? refused('returned false', false) : undefined
    } catch (error) {
      return refused(`threw ${quote(shorten(messageOf(error), 300))}`, true)
    }
  }
}
