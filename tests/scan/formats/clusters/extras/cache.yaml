---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cache}
spec:
  chart:
    spec:
      chart: cache
      version: 3.0.0 «cache@https://b.invalid in prod»
      sourceRef: {kind: HelmRepository, name: main}
