import { z } from 'zod';
import { KEYS } from './annotations.ts';
import type { Finding } from './findings/finding.ts';
import type { Meta } from './kubernetes/meta.ts';
import { LONGEST } from './limits.ts';
import { parseJsonWith } from './parsed.ts';
import { STATE_OF_REASON, STATES } from './reasons.ts';
import { clipped } from './text.ts';
import { isoTime } from './time.ts';

export const statusSchema = z.object({
  state: z.enum(STATES),
  reason: z.string(),
  message: z.string(),
  nextStep: z.string().optional(),
  since: z.string(),
  nextAttemptAt: z.string().optional(),
  /** Names the request that this status answers, so that a reader can tell an old answer. */
  answers: z.string().optional(),
});
export type Status = z.infer<typeof statusSchema>;

export function statusOf(object: Meta): Status | undefined {
  const text = object.annotations[KEYS.status];
  if (text === undefined || text.length > LONGEST.status) return undefined;
  const parsed = parseJsonWith(statusSchema, text);
  // `since` is copied into the record's timeline.
  return parsed.ok && parsed.value.since.length <= LONGEST.value ? parsed.value : undefined;
}

/** `since` carries over from an earlier status with the same reason. */
export function statusFrom(
  finding: Finding,
  answers: string | undefined,
  earlier: readonly (Status | undefined)[],
  nowMs: number,
): Status {
  const { reason, message, nextStep, nextAttemptAtMs } = finding;
  return {
    state: STATE_OF_REASON[reason],
    reason,
    message: clipped(message, LONGEST.statusMessage),
    nextStep: nextStep && clipped(nextStep, LONGEST.statusNextStep),
    since: earlier.find((status) => status?.reason === reason)?.since ?? isoTime(nowMs),
    nextAttemptAt: nextAttemptAtMs === undefined ? undefined : isoTime(nextAttemptAtMs),
    answers,
  };
}

/** Whether the object bears a status that a look would have to replace. */
export function hasOutdatedStatus(object: Meta, answers: string): boolean {
  if (object.annotations[KEYS.status] === undefined) return false;
  const status = statusOf(object);
  return status?.state !== 'done' || status.answers !== answers;
}
