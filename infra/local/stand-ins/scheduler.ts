import { hintKey, type Hint } from '../../../shared/core/hint.ts';
import { scheduleTimeMs } from '../../../shared/core/schedule.ts';
import type { Timers } from '../../../shared/ports.ts';
import type { SteppedClock } from '../memory/clock.ts';

/** EventBridge Scheduler as deployed: one schedule per key and minute, fired within that minute. */
export function fakeScheduler(
  clock: SteppedClock,
  lateByMs: () => number,
  fire: (hint: Hint) => void,
): Timers {
  const names = new Set<string>();
  return {
    lookAgainAt(hint, atMs) {
      const dueMs = scheduleTimeMs(atMs, clock.nowMs());
      const name = `${hintKey(hint)} ${dueMs}`;
      if (!names.has(name)) {
        names.add(name);
        clock.at(dueMs + lateByMs(), () => {
          names.delete(name);
          fire(hint);
        });
      }
      return Promise.resolve();
    },
  };
}
