apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: cache, namespace: infra}
spec:
  url: oci://127.0.0.1:1/charts/cache
  insecure: true
  ref:
    tag: 1.0.0
    digest: sha256:b1a7aed833f1ef68216381723d885f3705a35d598d102d7ce068bb41f1bda2f9
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cache, namespace: infra}
spec:
  chartRef: {kind: OCIRepository, name: cache}
