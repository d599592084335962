import { pino } from 'pino'
import type { HeartbeatEvent } from '../events/contract/events.ts'
import type { Logger } from '../events/runtime/logger.ts'
import { Stethoscope } from './stethoscope.ts'
import { withoutInputs } from './without-inputs.ts'

/** Logs each heartbeat event through pino at level `info`, leaving out job inputs. */
export class EventLogger extends Stethoscope {
  readonly #logger: Logger

  constructor(logger: Logger = pino()) {
    super()
    this.#logger = logger
  }

  override onEvent(event: HeartbeatEvent): void {
    const { message, snapshot: _snapshot, ...fields } = withoutInputs(event)
    this.#logger.info(fields, '%s', message)
  }
}
