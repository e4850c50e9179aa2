---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: secret, namespace: apps}
spec:
  chart:
    spec:
      chart: secret
      version: 1.0.0 «secret!SOPS»
      sourceRef: {kind: HelmRepository, name: main}
sops: {mac: "ENC[x]"}
