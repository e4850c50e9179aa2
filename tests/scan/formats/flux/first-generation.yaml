apiVersion: helm.fluxcd.io/v1
kind: HelmRelease
metadata: {name: ancient}
spec:
  chart:
    repository: https://b.invalid
    name: ancient
    version: 1.0.0 «ancient@https://b.invalid»
