apiVersion: kustomize.toolkit.fluxcd.io/v1beta2
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  patchesStrategicMerge:
    - apiVersion: helm.toolkit.fluxcd.io/v2beta1
      kind: HelmRelease
      metadata: {name: cart, namespace: shop}
      spec: {chart: {spec: {version: 1.0.0}}} «cart@https://a.invalid in eu»
  patchesJson6902:
    - target: {kind: HelmRelease, name: mail}
      patch:
        - {op: add, path: /spec/chart/spec/version, value: 2.0.0} «mail@https://a.invalid in eu»
