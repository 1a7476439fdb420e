import type { ObjectHint } from '../core/hint.ts';
import type { Scope } from '../core/incident.ts';
import { recordSchema } from '../core/record.ts';
import { setMemorySchema } from '../core/set/snapshot.ts';
import type { Settings } from '../core/settings.ts';

export const setRecordSchema = recordSchema(setMemorySchema);

/** A StatefulSet is known by its name: its UID changes with every re-creation. */
export function scopeOfSet({ namespace, name }: ObjectHint, { cluster }: Settings): Scope {
  return {
    cluster,
    subject: { kind: 'StatefulSet', namespace, name },
    identity: name,
    set: { name, isShared: true },
  };
}
