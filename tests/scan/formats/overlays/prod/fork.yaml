---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart:
    spec:
      chart: web-fork
      version: 7.0.0 «web-fork@https://a.invalid in prod»
      sourceRef: {kind: HelmRepository, name: main}
