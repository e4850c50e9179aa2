---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: main}
spec:
  url: https://a.invalid
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, labels: {tier: front}}
spec:
  chart:
    spec:
      chart: web
      version: 1.0.0 «web@https://a.invalid»
      sourceRef: {kind: HelmRepository, name: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db}
spec:
  chart:
    spec:
      chart: db
      version: 2.0.0 «db@https://a.invalid in dev»
      sourceRef: {kind: HelmRepository, name: main}
