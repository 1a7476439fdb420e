import { podsMounting } from '../kubernetes/pod.ts';
import { DAY_MS } from '../time.ts';
import { unknown } from '../usage/judge.ts';
import { fullAtMs } from '../usage/usage.ts';
import { isNearlyFull, isStepDue } from './autogrow.ts';
import type { ClaimSnapshot } from './snapshot.ts';

/** Whether the metrics could lead to a growth or a page. Only then are the pods read to check them. */
export function isUsageDecisive(snapshot: ClaimSnapshot): boolean {
  const { nowMs, usage } = snapshot;
  if (usage?.kind !== 'known') return false;
  const isFilling = (fullAtMs(usage, nowMs) ?? Infinity) < nowMs + 2 * DAY_MS;
  return isFilling || isNearlyFull(usage) || isStepDue(snapshot);
}

/**
 * kubelet measures only the volumes that are mounted on its node. Any other series under this PVC's
 * name is about another PVC: one of another cluster that shares the Prometheus.
 */
export function ownUsage(snapshot: ClaimSnapshot): ClaimSnapshot['usage'] {
  const { claim, usage } = snapshot;
  if (usage?.kind !== 'known' || !isUsageDecisive(snapshot)) return usage;
  const pods = podsMounting(claim, snapshot.pods).filter((pod) => pod.hasMounted);
  if (pods.length === 0) return unknown('unmounted');
  const isFromItsNode = pods.some(
    ({ nodeName }) => nodeName === undefined || (usage.nodes?.includes(nodeName) ?? true),
  );
  return isFromItsNode ? usage : unknown('other-node');
}
