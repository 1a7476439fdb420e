import { z } from 'zod';
import { failureSchema } from './driver-error.ts';

const bytes = z.string().regex(/^\d+$/);

const STAGES = [
  'controller',
  'limit',
  'optimizing',
  'optimized',
  'inUse',
  'released',
  'refused',
  'unmounted',
  'mounted',
] as const;

const expansionSchema = z.object({
  startedAtMs: z.number(),
  fromBytes: bytes,
  toBytes: bytes,
  /** Deadlines count from `sinceMs`: Kubernetes rewrites its own times with every attempt. */
  stage: z.object({
    name: z.enum(STAGES),
    sinceMs: z.number(),
    progressPercent: z.number().optional(),
  }),
  /** When we first saw this request, unless the resizer had answered it by then. */
  requestSeenAtMs: z.number().optional(),
  /** The request was lowered after the error of this time, which is about the larger size. */
  loweredAfterMs: z.number().optional(),
  /** Since when the resizer has had more allocated than is requested. */
  largerSinceMs: z.number().optional(),
  /** The hand-over to the node, or kubelet's call. Neither leaves its start time on the PVC. */
  lastStep: z.object({ name: z.string(), seenAtMs: z.number() }).optional(),
  /** Kept because events expire. */
  failure: failureSchema.optional(),
  nodeError: z.string().optional(),
  retryAtMs: z.number().optional(),
  wakes: z
    .object({ cause: z.string(), count: z.number(), firstAtMs: z.number(), lastAtMs: z.number() })
    .optional(),
  /** The PV's size at the last look. When it rises, EBS has spent a modification. */
  volumeBytes: bytes.optional(),
  /** When that size was last seen to change. */
  volumeGrewAtMs: z.number().optional(),
  /** Since when pods have been in the way, one after another. */
  heldSinceMs: z.number().optional(),
  countsFinishedPods: z.boolean().optional(),
  /** The PV's size when a pod was last restarted for it. Each size gets one restart. */
  restartedForBytes: bytes.optional(),
});
export type Expansion = z.infer<typeof expansionSchema>;

const restartSchema = z.object({
  podName: z.string(),
  podUid: z.string(),
  /** The PV's size when it was planned. */
  volumeBytes: bytes,
  /** `StatefulSet/db`. */
  workload: z.string(),
  /** The pod that must become ready before this one may go, and since when. */
  behind: z.object({ podName: z.string(), sinceMs: z.number() }).optional(),
  /** How often it has given up its turn. A turn holds only for the count that it was taken at. */
  passes: z.number().optional(),
  evictedAtMs: z.number().optional(),
});
export type Restart = z.infer<typeof restartSchema>;

/** What a look must know that the cluster cannot tell. Progress is never read from here. */
export const claimMemorySchema = z.object({
  expansion: expansionSchema.optional(),
  /** Outlives its expansion, until the new pod is ready. */
  restart: restartSchema.optional(),
  /** The resizer's annotation from before we first changed it, to be put back. `null` is absent. */
  resizerAnnotation: z.string().nullable().optional(),
  /** Events up to this time are about earlier expansions. */
  staleUpToMs: z.number().optional(),
  lastGrowth: z
    .object({ fromBytes: bytes, finishedAtMs: z.number(), fileSystemBytes: z.number().optional() })
    .optional(),
  /** Why growth by usage chose the present request. */
  step: z.object({ toBytes: bytes, why: z.string(), fileSystemBytes: z.number() }).optional(),
  /** Since when the usage figures have been unknown. */
  usageGapSinceMs: z.number().optional(),
  /** The last known figures showed a disk that was nearly full. */
  wasNearlyFull: z.boolean().optional(),
  /** A step by usage is due, and on-call has been told why it is not taken. */
  isStepHeldUp: z.boolean().optional(),
  /** A forecast has paged, and holds until the danger has clearly passed. */
  fillingSinceMs: z.number().optional(),
  /** Since when no pod has had the disk that this page is about. */
  idleSinceMs: z.number().optional(),
});
export type ClaimMemory = z.infer<typeof claimMemorySchema>;

/** Moves to a stage. Staying in one keeps its start. */
export function entering(
  name: Expansion['stage']['name'],
  expansion: Expansion,
  nowMs: number,
): Expansion {
  if (expansion.stage.name === name) return expansion;
  return { ...expansion, stage: { name, sinceMs: nowMs }, wakes: undefined, retryAtMs: undefined };
}

/** The growth that has finished since the memory was saved, if one has. */
export function growthJustFinished(
  { capacityBytes }: { capacityBytes: bigint },
  { expansion, step }: ClaimMemory,
  nowMs: number,
): ClaimMemory['lastGrowth'] {
  if (expansion === undefined || BigInt(expansion.fromBytes) >= capacityBytes) return undefined;
  const fileSystemBytes = step?.toBytes === expansion.toBytes ? step.fileSystemBytes : undefined;
  return { fromBytes: expansion.fromBytes, finishedAtMs: nowMs, fileSystemBytes };
}
