---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  targetNamespace: shop
  components: [../extras]
  postBuild:
    substituteFrom: [{kind: ConfigMap, name: vars}]
    substitute:
      DB: 2.0.0 «db@https://b.invalid in prod»
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: settings, namespace: flux-system}
spec:
  path: ./settings/prod
  sourceRef: {kind: GitRepository, name: flux-system}
