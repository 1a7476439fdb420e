import { z } from 'zod';
import { PREFIX } from './annotations.ts';
import { metaSchema, timestamp } from './kubernetes/meta.ts';
import { SECOND_MS } from './time.ts';

/** The sweep's heartbeat, which names the installation that looks after the cluster. */
export const LEASE = { kind: 'Lease', namespace: 'pvc-headroom', name: 'pvc-headroom' } as const;

/** Names an installation that only observes. It renews the Lease without holding it. */
export const OBSERVER_KEY = `${PREFIX}observer`;

export interface Lease {
  resourceVersion: string;
  holder: string | undefined;
  observer: string | undefined;
  renewedAtMs: number;
  freshUntilMs: number;
}

export const leaseSchema = z
  .object({
    metadata: metaSchema,
    spec: z
      .object({
        holderIdentity: z.string().nullish(),
        renewTime: timestamp,
        leaseDurationSeconds: z.number().default(0),
      })
      .prefault({}),
  })
  .transform(({ metadata, spec }): Lease => {
    const renewedAtMs = spec.renewTime ?? 0;
    return {
      resourceVersion: metadata.resourceVersion,
      holder: spec.holderIdentity === '' ? undefined : (spec.holderIdentity ?? undefined),
      observer: metadata.annotations[OBSERVER_KEY],
      renewedAtMs,
      freshUntilMs: renewedAtMs + spec.leaseDurationSeconds * SECOND_MS,
    };
  });

export function isHeldByAnother(lease: Lease | undefined, us: string, nowMs: number): boolean {
  return lease?.holder !== undefined && lease.holder !== us && nowMs < lease.freshUntilMs;
}
