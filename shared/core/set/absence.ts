import type { Finding } from '../findings/finding.ts';
import * as say from '../findings/set.ts';
import type { Meta } from '../kubernetes/meta.ts';
import type { Parsed } from '../parsed.ts';
import { MINUTE_MS } from '../time.ts';
import type { SavedSet, SetMemory } from './snapshot.ts';

export const ABSENCE_PAGES_AFTER_MS = MINUTE_MS;

/** The manifest of a StatefulSet that we may have deleted, and have not created again. */
export function owedSet({ isRecreating, saved }: SetMemory): SavedSet | undefined {
  return isRecreating === true && saved?.succeededAtMs === undefined ? saved : undefined;
}

export function absencePagesAtMs(saved: SavedSet): number {
  return (saved.orphanedAtMs ?? saved.savedAtMs) + ABSENCE_PAGES_AFTER_MS;
}

/**
 * The page for an overdue re-creation that no reconcile has reported on, from one read of the
 * StatefulSet. `undefined` if the StatefulSet is there.
 */
export function absenceFinding(
  named: say.Named,
  saved: SavedSet,
  live: Parsed<Meta | undefined>,
  cause: string,
): Finding | undefined {
  if (!live.ok) return say.mayBeAbsent(named, live.problem);
  if (live.value === undefined) return say.notRestored(named, cause);
  const isHeld = live.value.uid === saved.uid && live.value.deletedAtMs !== undefined;
  return isHeld ? say.stuckDeleting(named) : undefined;
}
