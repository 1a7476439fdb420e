import { z } from 'zod';
import { hintSchema, type ObjectHint } from './hint.ts';
import { recentWritesSchema } from './repeated-write.ts';
import { statusSchema, type Status } from './status.ts';

const KEPT_ENTRIES = 40;

const entrySchema = statusSchema.pick({ state: true, reason: true, message: true, since: true });

const commonFields = {
  /** A claim's UID: a new claim under the same name inherits nothing. */
  identity: z.string(),
  status: statusSchema.optional(),
  timeline: z.array(entrySchema),
  /** The incidents that it is, or may still be, a member of. */
  incidentKeys: z.array(z.string()),
  timerAtMs: z.number().optional(),
  /** Since when a write for it has failed on every look. */
  failingSinceMs: z.number().optional(),
  recentWrites: recentWritesSchema.optional(),
  /** When it last stopped being settled. */
  activeSinceMs: z.number().optional(),
};

/** Any record, for a reader that has no use for its memory. */
export const anyRecordSchema = z.object(commonFields);

/** What we keep of a claim or a StatefulSet, under its hint's key. */
export type Tracked<Memory> = z.infer<typeof anyRecordSchema> & { memory: Memory };

export function recordSchema<Memory>(memory: z.ZodType<Memory>): z.ZodType<Tracked<Memory>> {
  return z.object({ ...commonFields, memory });
}

/** The stored record if it is of this very object, else a new one that still owes its incidents. */
export function recordFor<Memory>(
  stored: Tracked<Memory> | undefined,
  identity: string,
  memory: Memory,
): Tracked<Memory> {
  return stored?.identity === identity
    ? { ...stored, memory }
    : { identity, timeline: [], incidentKeys: stored?.incidentKeys ?? [], memory };
}

export function withStatus<Memory>(
  record: Tracked<Memory>,
  status: Status | undefined,
  nowMs: number,
): Tracked<Memory> {
  const isNews =
    status?.reason !== record.status?.reason || status?.answers !== record.status?.answers;
  const entries = status && isNews ? [entrySchema.parse(status)] : [];
  return {
    ...record,
    status,
    timeline: [...record.timeline, ...entries].slice(-KEPT_ENTRIES),
    activeSinceMs: isActive(status) ? (record.activeSinceMs ?? nowMs) : undefined,
  };
}

export function isActive(status: Status | undefined): boolean {
  return status !== undefined && status.state !== 'done';
}

/** The claim or set that a table key stands for, if it stands for one. */
export function hintOfKey(key: string): ObjectHint | undefined {
  const [kind, namespace, name] = key.split('/');
  const hint = hintSchema.safeParse({ kind, namespace, name }).data;
  return hint?.kind === 'namespace' ? undefined : hint;
}
