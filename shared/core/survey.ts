import { z } from 'zod';
import { growsByUsage } from './claim/autogrow.ts';
import { intentOf } from './claim/intent.ts';
import type { Glance } from './claim/snapshot.ts';
import type { Finding } from './findings/finding.ts';
import { outranked } from './findings/request.ts';
import { noInodeFigures, noUsageAtAll } from './findings/usage.ts';
import type { Claim } from './kubernetes/claim.ts';
import type { StatefulSet } from './kubernetes/statefulset.ts';
import type { StorageClass } from './kubernetes/storage.ts';
import { membershipOf } from './set/membership.ts';
import type { Settings } from './settings.ts';
import { digest } from './text.ts';
import { judgeUsage } from './usage/judge.ts';
import type { UsageReport } from './usage/series.ts';

// A claim with no figures is most often just not mounted, so it is looked at in one sweep of ten.
const SWEEPS_PER_GAP_CHECK = 10;

/** Tells what is asked of any claim from lists alone, with no call for the claim itself. */
export function surveyor(
  classes: readonly StorageClass[],
  sets: readonly StatefulSet[],
): (claim: Claim) => Glance {
  const classByName = new Map(classes.map((storageClass) => [storageClass.name, storageClass]));
  const setsByPrefix = new Map<string, StatefulSet[]>();
  for (const set of sets) {
    for (const template of set.templates) {
      const prefix = `${set.namespace}/${template.name}-${set.name}`;
      setsByPrefix.set(prefix, [...(setsByPrefix.get(prefix) ?? []), set]);
    }
  }

  return (claim) => {
    const candidates = setsByPrefix.get(`${claim.namespace}/${claim.name.replace(/-\d+$/, '')}`);
    const membership = candidates && membershipOf(claim, candidates);
    const intent = intentOf(claim, membership, classByName.get(claim.className ?? ''));
    return { claim, intent, usage: undefined };
  };
}

export function withUsage(glance: Glance, report: UsageReport, nowMs: number): Glance {
  const { claim } = glance;
  return {
    ...glance,
    report,
    usage: judgeUsage(report.get(`${claim.namespace}/${claim.name}`), claim, nowMs),
  };
}

/** Whether a claim's own figures are unknown, and it is this sweep's turn to see if that lasts. */
export function hasGapToCheck(glance: Glance, settings: Settings, nowMs: number): boolean {
  const { claim, intent, usage } = glance;
  if (usage?.kind !== 'unknown' || !growsByUsage(claim, intent)) return false;
  const turn =
    Math.floor(nowMs / settings.sweepEveryMs) + parseInt(digest(claim.uid).slice(0, 4), 16);
  return usage.cause !== 'missing' || turn % SWEEPS_PER_GAP_CHECK === 0;
}

/** What one sweep saw that is wrong with the whole installation rather than with a claim. */
export interface Troubles {
  /** The other installation that holds the Lease. */
  outrankedBy?: string | undefined;
  /** Why there are no usage figures at all. */
  totalGap?: string;
  withoutInodes: string[];
}

export const sweepMemorySchema = z.object({
  /** Where the list of claims goes on, after a sweep that ran out of time. */
  resumeFrom: z.string().optional(),
  outrankedSinceMs: z.number().optional(),
  totalGapSinceMs: z.number().optional(),
  inodeGapSinceMs: z.number().optional(),
});
export type SweepMemory = z.infer<typeof sweepMemorySchema>;

/** Each is reported once it has lasted. */
export function lastingTroubles(
  { outrankedBy, totalGap, withoutInodes }: Troubles,
  before: SweepMemory,
  settings: Settings,
  nowMs: number,
): { findings: Finding[]; memory: SweepMemory } {
  const since = (holds: boolean, sinceMs = nowMs): number | undefined =>
    holds ? sinceMs : undefined;
  const memory = {
    outrankedSinceMs: since(outrankedBy !== undefined, before.outrankedSinceMs),
    totalGapSinceMs: since(totalGap !== undefined, before.totalGapSinceMs),
    inodeGapSinceMs: since(withoutInodes.length > 0, before.inodeGapSinceMs),
  };
  const hasLasted = (sinceMs = Infinity): boolean => nowMs >= sinceMs + settings.overdueAfterMs;
  const findings = [
    hasLasted(memory.outrankedSinceMs) ? outranked(outrankedBy ?? '') : [],
    hasLasted(memory.totalGapSinceMs) ? noUsageAtAll(totalGap ?? '') : [],
    hasLasted(memory.inodeGapSinceMs) ? noInodeFigures(withoutInodes) : [],
  ];
  return { findings: findings.flat(), memory };
}
