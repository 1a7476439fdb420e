import { z } from 'zod';
import type { Decision, Refusals } from '../decision.ts';
import type { GitOps } from '../gitops.ts';
import { rawObjectSchema, type RawObject } from '../kubernetes/kinds.ts';
import type { Meta } from '../kubernetes/meta.ts';
import type { Pod } from '../kubernetes/pod.ts';
import type { StatefulSet } from '../kubernetes/statefulset.ts';
import type { StorageClass } from '../kubernetes/storage.ts';
import type { Policy } from '../policy.ts';
import type { Settings } from '../settings.ts';
import type { Member } from './membership.ts';

const savedSetSchema = z.object({
  /** The live object, whole. */
  manifest: rawObjectSchema,
  /** The successor's `volumeClaimTemplates`. */
  templates: z.array(rawObjectSchema),
  uid: z.string(),
  resourceVersion: z.string(),
  updateRevision: z.string(),
  podUids: z.array(z.string()),
  revisionUids: z.array(z.string()),
  savedAtMs: z.number(),
  /** When the orphan delete was known to have landed. It stands in for lists that cannot be read. */
  orphanedAtMs: z.number().optional(),
  /** When a write of ours first showed that the successor exists. It is created only once. */
  succeededAtMs: z.number().optional(),
});
export type SavedSet = z.infer<typeof savedSetSchema>;

export const setMemorySchema = z.object({
  /** The request that the set's claims have been told of. */
  announced: z.string().optional(),
  /** When the claims were first seen to have been patched for that request. */
  patched: z.object({ request: z.string(), atMs: z.number() }).optional(),
  /** The request for which a plain update of the templates was refused. */
  immutableFor: z.string().optional(),
  /** The request for which someone else put the old templates back. */
  revertedFor: z.string().optional(),
  /** Kept after the re-creation too, for `headroom restore`. */
  saved: savedSetSchema.optional(),
  /** From the save until the successor is confirmed: the set may be gone by our doing. */
  isRecreating: z.boolean().optional(),
  recreatedAtMs: z.number().optional(),
  /** Something unexpected in the last re-creation, which stands as a notice for a while. */
  surprise: z
    .object({ what: z.enum(['deleted', 'replaced', 'pods', 'revision']), atMs: z.number() })
    .optional(),
});
export type SetMemory = z.infer<typeof setMemorySchema>;

export interface SetSnapshot {
  nowMs: number;
  settings: Settings;
  memory: SetMemory;
  refusals: Refusals<SetAction>;

  namespace: string;
  name: string;
  set: StatefulSet | undefined;
  /** Of the set and its claims' classes. */
  policy: Policy;
  members: readonly Member[];
  classes: readonly StorageClass[];

  /** These are read only where the templates are to change. Both lists are the namespace's. */
  pods: readonly Pod[];
  revisions: readonly Meta[];
  gitOps: GitOps | undefined;
  /** Why each of these could not be read after the delete. It is then unknown, not absent. */
  unread?: Partial<Record<'set' | 'pods' | 'revisions', string>>;
}

export type LiveSetSnapshot = SetSnapshot & { set: StatefulSet };

export type SetAction =
  /** Has the claims looked at now rather than at the next sweep. */
  | { kind: 'announce'; claimNames: readonly string[] }
  | { kind: 'update'; set: StatefulSet; templates: readonly RawObject[] }
  /** Shows that the delete and the create would be admitted, so that the manifest can be saved. */
  | { kind: 'rehearse'; set: StatefulSet; saved: SavedSet }
  | { kind: 'orphan'; saved: SavedSet }
  /** Shows that the set which we read is the live one, so that no delete of ours can still land. */
  | { kind: 'standDown'; set: StatefulSet }
  | { kind: 'awaitGone'; saved: SavedSet }
  | { kind: 'create'; saved: SavedSet }
  | { kind: 'restoreManagers'; set: StatefulSet; saved: SavedSet }
  | { kind: 'remember' };

export type SetDecision = Decision<SetAction, SetMemory>;
