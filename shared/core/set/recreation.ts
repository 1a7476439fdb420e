import { KEYS } from '../annotations.ts';
import type { Finding } from '../findings/finding.ts';
import { refused } from '../findings/request.ts';
import * as say from '../findings/set.ts';
import { controllerOf } from '../kubernetes/meta.ts';
import { claimTemplateSchema } from '../kubernetes/statefulset.ts';
import { MINUTE_MS, SECOND_MS } from '../time.ts';
import { absencePagesAtMs } from './absence.ts';
import { requestFingerprint } from './request.ts';
import type { LiveSetSnapshot, SavedSet, SetDecision, SetMemory, SetSnapshot } from './snapshot.ts';
import { sumUp } from './summary.ts';
import { syncTemplates } from './template-sync.ts';

const POLL_MS = 2 * SECOND_MS;
const STALEST_READ_MS = 10 * MINUTE_MS;

/** The manifest of a set that may be missing from a list by our doing. */
export function savedWhileAway(memory: SetMemory, nowMs: number): SavedSet | undefined {
  const isJustBack = nowMs < (memory.recreatedAtMs ?? -Infinity) + STALEST_READ_MS;
  return memory.isRecreating === true || isJustBack ? memory.saved : undefined;
}

/**
 * A state machine over the live UID and the saved manifest, so any worker can take it up at any
 * point. The saved resourceVersion is the lock: of all deletes made under it, one can succeed.
 */
export function followRecreation(snapshot: SetSnapshot, saved: SavedSet): SetDecision {
  const { set } = snapshot;
  if (set === undefined) return restore(snapshot, saved);
  if (set.uid !== saved.uid) {
    // Our delete no longer explains an absence: this successor could be deleted in its turn.
    const back = { ...saved, orphanedAtMs: undefined };
    return confirm({ ...snapshot, set, memory: { ...snapshot.memory, saved: back } }, back);
  }
  return set.deletedAtMs === undefined
    ? orphan({ ...snapshot, set }, saved)
    : awaitGone({ ...snapshot, set }, saved);
}

function orphan(snapshot: LiveSetSnapshot, saved: SavedSet): SetDecision {
  const { set, memory, refusals } = snapshot;
  const isUnchanged = set.resourceVersion === saved.resourceVersion;
  // Every check runs again, on what is live now, just before the one write that cannot be undone.
  const fresh = syncTemplates(snapshot);
  if (isUnchanged && fresh.action?.kind === 'rehearse') {
    const action = { kind: 'orphan', saved } as const;
    return { action, findings: [say.syncing()], memory: orphaned(snapshot, saved) };
  }
  // While the set is unchanged a delete that is on its way may yet land, so the manifest stays armed.
  const wasRefused = refusals.orphan !== undefined && refusals.orphan.kind !== 'failed';
  if ((isUnchanged && !wasRefused) || refusals.standDown) {
    return { findings: [...fresh.findings, sumUp(snapshot.members)], memory, isUnfinished: true };
  }
  return {
    action: { kind: 'standDown', set },
    findings: fresh.findings,
    memory: { ...memory, isRecreating: undefined },
  };
}

function awaitGone(snapshot: LiveSetSnapshot, saved: SavedSet): SetDecision {
  const { set, refusals } = snapshot;
  // The finalizer shows an orphan delete even if the reply to ours was lost.
  const memory = set.finalizers.includes('orphan') ? orphaned(snapshot, saved) : snapshot.memory;
  return refusals.awaitGone === undefined
    ? { action: { kind: 'awaitGone', saved }, findings: [say.syncing()], memory }
    : pollThenPage({ ...snapshot, memory }, saved, say.stuckDeleting(snapshot));
}

/** After the first minute, the sweep's pace is enough. */
function poll({ nowMs, memory }: SetSnapshot, saved: SavedSet): SetDecision {
  const lookAgainAtMs = nowMs < absencePagesAtMs(saved) ? nowMs + POLL_MS : undefined;
  return { findings: [say.syncing()], memory, lookAgainAtMs };
}

function pollThenPage(snapshot: SetSnapshot, saved: SavedSet, page: Finding): SetDecision {
  const { nowMs, memory } = snapshot;
  return nowMs < absencePagesAtMs(saved) ? poll(snapshot, saved) : { findings: [page], memory };
}

/** No pause is asked about here: a set is never left stranded. */
function restore(snapshot: SetSnapshot, saved: SavedSet): SetDecision {
  const { nowMs, memory, refusals, unread = {} } = snapshot;
  const controllers = [...snapshot.pods, ...snapshot.revisions]
    .filter(({ uid }) => [...saved.podUids, ...saved.revisionUids].includes(uid))
    .filter(({ deletedAtMs }) => deletedAtMs === undefined)
    .map(controllerOf);
  const { succeededAtMs } = saved;
  // Orphans show that the delete was ours. Where none could be seen, our record of it decides.
  const isOurDelete = canSeeDependents(snapshot, saved)
    ? controllers.includes(undefined)
    : saved.orphanedAtMs !== undefined;
  const isOwed = succeededAtMs === undefined && isOurDelete;
  // A create cannot overwrite anything, so it is tried even if the set could not be read.
  if (isOwed && refusals.create === undefined) {
    const action = { kind: 'create', saved } as const;
    return { action, findings: [say.syncing()], memory: succeeded(snapshot, saved) };
  }
  if (unread.set !== undefined) {
    return pollThenPage(snapshot, saved, say.mayBeAbsent(snapshot, unread.set));
  }
  if (isOwed && refusals.create) {
    return { findings: [say.notRestored(snapshot, refusals.create.message)], memory };
  }

  // The set and its dependents may have been read at different moments.
  const unreadList = unread.pods ?? unread.revisions;
  if (succeededAtMs !== undefined) {
    const mayRemain = controllers.length > 0 || unreadList !== undefined;
    if (mayRemain && nowMs < succeededAtMs + STALEST_READ_MS) return poll(snapshot, saved);
  } else if (unreadList !== undefined || controllers.some((c) => c?.name === snapshot.name)) {
    const doubt = unreadList ?? 'its pods or revisions still name it as their owner';
    return pollThenPage(snapshot, saved, say.deletedByUnknown(snapshot, doubt));
  }

  // It was someone else's delete, and they meant it.
  const surprise = { what: 'deleted', atMs: nowMs } as const;
  return { action: { kind: 'remember' }, findings: [], memory: finished({ ...memory, surprise }) };
}

function canSeeDependents({ unread = {} }: SetSnapshot, saved: SavedSet): boolean {
  return unread.revisions === undefined || (unread.pods === undefined && saved.podUids.length > 0);
}

function orphaned({ nowMs, memory }: SetSnapshot, saved: SavedSet): SetMemory {
  return { ...memory, saved: { ...saved, orphanedAtMs: saved.orphanedAtMs ?? nowMs } };
}

function succeeded({ nowMs, memory }: SetSnapshot, saved: SavedSet): SetMemory {
  return { ...memory, saved: { ...saved, succeededAtMs: saved.succeededAtMs ?? nowMs } };
}

/** The name exists again. Whoever made it, it is read back and judged, never overwritten. */
function confirm(snapshot: LiveSetSnapshot, saved: SavedSet): SetDecision {
  const { nowMs, set, pods, memory, refusals } = snapshot;
  if (set.annotations[KEYS.replaces] === saved.uid) {
    const refusal = refusals.restoreManagers;
    return refusal
      ? { findings: [refused("restore the set's managedFields", refusal, set.namespace)], memory }
      : {
          action: { kind: 'restoreManagers', set, saved },
          findings: [say.syncing()],
          memory: succeeded(snapshot, saved),
        };
  }

  // Until its controller has seen it, the new set has no revision to compare.
  if (set.progress.observedGeneration === 0) return poll(snapshot, saved);

  // An old read may show an earlier set of the name, so the manifest is not disarmed on its word.
  if (refusals.standDown) return { findings: [say.syncing()], memory };
  const finish = (last: SetMemory): SetDecision => ({
    action: { kind: 'standDown', set },
    findings: [],
    memory: { ...finished(last), recreatedAtMs: nowMs },
  });
  const surprised = (what: NonNullable<SetMemory['surprise']>['what']): SetMemory => ({
    ...memory,
    surprise: { what, atMs: nowMs },
  });
  if (!hasTemplates(snapshot, saved)) {
    return finish({ ...surprised('replaced'), revertedFor: requestFingerprint(set) });
  }
  if (set.progress.updateRevision !== saved.updateRevision) return finish(surprised('revision'));
  if (snapshot.unread?.pods !== undefined) {
    // The comparison could only give a notice, so it does not hold the re-creation open for long.
    return nowMs < absencePagesAtMs(saved) ? poll(snapshot, saved) : finish(memory);
  }
  const liveUids = new Set(pods.map(({ uid }) => uid));
  return finish(saved.podUids.every((uid) => liveUids.has(uid)) ? memory : surprised('pods'));
}

function hasTemplates({ set }: LiveSetSnapshot, saved: SavedSet): boolean {
  return saved.templates.every((raw) => {
    const wanted = claimTemplateSchema.parse(raw);
    const live = set.templates.find(({ name }) => name === wanted.name);
    const has = (field: 'labels' | 'annotations'): boolean =>
      Object.entries(wanted[field]).every(([key, value]) => live?.[field][key] === value);
    return (live?.requestBytes ?? 0n) >= wanted.requestBytes && has('labels') && has('annotations');
  });
}

function finished(memory: SetMemory): SetMemory {
  return { ...memory, isRecreating: undefined, immutableFor: undefined };
}
