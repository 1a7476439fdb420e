// Mutating admission for the in-memory cluster. Each sets a part of a PVC back in every update.
const onClaimUpdate = (mutate) => (ref, object, old) =>
  ref.kind === 'PersistentVolumeClaim' && old ? mutate(object, old) : object;

export const keepsLabels = onClaimUpdate((object, old) => ({
  ...object,
  metadata: { ...object.metadata, labels: old.metadata.labels },
}));

export const keepsRequest = onClaimUpdate((object, old) => ({
  ...object,
  spec: { ...object.spec, resources: old.spec.resources },
}));

export const keepsAnnotations = onClaimUpdate((object, old) => ({
  ...object,
  metadata: { ...object.metadata, annotations: old.metadata.annotations },
}));
