import { z } from 'zod';
import type { StringMap } from '../kubernetes/meta.ts';
import { LONGEST } from '../limits.ts';
import { parseJsonWith, tooLong, type Parsed } from '../parsed.ts';

/** As in a merge patch, `null` removes a key. */
export type Changes = Record<string, string | null>;

export interface MetadataChanges {
  labels: Changes;
  annotations: Changes;
}

const NAME = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const key = z.string().regex(new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${NAME}$`));
const labelValue = z.string().regex(new RegExp(`^(${NAME})?$`), 'not a valid label value');

// Every sweep compares each of them with each PVC of the template.
const MOST_KEYS = 500;

const claimMetadataSchema = z.record(
  z.string(),
  z
    .strictObject({
      labels: z.record(key, labelValue.nullable()).default({}),
      annotations: z.record(key, z.string().nullable()).default({}),
    })
    .refine(
      ({ labels, annotations }) =>
        Object.keys(labels).length + Object.keys(annotations).length <= MOST_KEYS,
      `the limit is ${MOST_KEYS} labels and annotations for one template`,
    ),
);

export function parseClaimMetadata(text: string): Parsed<Record<string, MetadataChanges>> {
  if (text.length > LONGEST.claimMetadata) return tooLong(text, LONGEST.claimMetadata);
  return parseJsonWith(claimMetadataSchema, text);
}

const STEERING_DOMAIN =
  /(^|\.)(pvc-headroom|kubernetes\.io|k8s\.io|csi\..{0,253}|amazonaws\.com|topolvm\.io|argoproj\.io|fluxcd\.io|helm\.sh)$/;
// The recommended labels only describe, but for `instance` and `managed-by`: tools track by those.
const DESCRIPTIVE = /^(app\.kubernetes\.io\/(name|version|component|part-of)|helm\.sh\/chart)$/;

/** Whether a key steers us, Kubernetes, a CSI driver, an autoscaler or a GitOps tool. */
export function steers(name: string): boolean {
  const [domain = '', rest] = name.split('/');
  return rest !== undefined && STEERING_DOMAIN.test(domain) && !DESCRIPTIVE.test(name);
}

/** The changes that an object still lacks, or `undefined` if it has them all. */
export function lacking(
  object: { labels: StringMap; annotations: StringMap },
  wanted: MetadataChanges,
): MetadataChanges | undefined {
  const missing = (present: StringMap, changes: Changes): [string, string | null][] =>
    Object.entries(changes).filter(
      ([name, value]) => (Object.hasOwn(present, name) ? present[name] : null) !== value,
    );
  const labels = missing(object.labels, wanted.labels);
  const annotations = missing(object.annotations, wanted.annotations);
  return labels.length + annotations.length === 0
    ? undefined
    : { labels: Object.fromEntries(labels), annotations: Object.fromEntries(annotations) };
}

export function changed(present: StringMap, changes: Changes): StringMap {
  const entries = Object.entries({ ...present, ...changes });
  return Object.fromEntries(entries.flatMap(([name, v]) => (v === null ? [] : [[name, v]])));
}
