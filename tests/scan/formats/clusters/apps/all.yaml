---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: main}
spec:
  url: ${URL:=https://a.invalid}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart:
    spec:
      chart: web
      version: ${WEB:-1.0.0} «web@https://a.invalid in edge/one,edge/two»
      sourceRef: {kind: HelmRepository, name: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db}
spec:
  chart:
    spec:
      chart: db
      version: v${DB}
      sourceRef: {kind: HelmRepository, name: main}
