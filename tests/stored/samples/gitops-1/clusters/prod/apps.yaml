apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps/prod
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild:
    substitute: {REGION: south}
    substituteFrom: [{kind: Secret, name: cluster-secrets}]
