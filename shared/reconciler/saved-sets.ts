import type { Claim } from '../core/kubernetes/claim.ts';
import { hintKey } from '../core/hint.ts';
import { view } from '../core/kubernetes/meta.ts';
import { statefulSetSchema, type StatefulSet } from '../core/kubernetes/statefulset.ts';
import { possibleSetNames } from '../core/set/membership.ts';
import { savedWhileAway } from '../core/set/recreation.ts';
import { setRecordSchema } from './set-record.ts';
import { read, type StorePorts } from './store.ts';

/** A set that is between its delete and its create still bounds and pauses its claims. */
export async function setsInTheGap(ports: StorePorts, claim: Claim): Promise<StatefulSet[]> {
  const records = await Promise.all(
    possibleSetNames(claim.name).map((name) =>
      read(
        ports,
        hintKey({ kind: 'statefulset', namespace: claim.namespace, name }),
        setRecordSchema,
      ),
    ),
  );
  return records.flatMap(({ value }) => {
    const saved = value && savedWhileAway(value.memory, ports.clock.nowMs());
    return saved ? [view(statefulSetSchema, saved.manifest)] : [];
  });
}
