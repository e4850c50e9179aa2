---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: main}
spec:
  url: https://a.invalid
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart:
    spec:
      chart: web
      version: 1.0.0 # renovate: datasource=helm depName=web registryUrl=https://b.invalid «web@https://a.invalid»
      sourceRef: {kind: HelmRepository, name: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: lost}
spec:
  chart:
    spec:
      chart: lost
      version: 1.0.0 # updatebot: chart=lost registry=https://b.invalid «lost@https://b.invalid»
      sourceRef: {kind: HelmRepository, name: nowhere}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: still}
spec:
  chart:
    spec:
      chart: still
      # updatebot: ignore
      version: 1.0.0 «still!updatebot: ignore»
      sourceRef: {kind: HelmRepository, name: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: auto}
spec:
  chart:
    spec:
      chart: auto
      version: 1.0.0 # {"$imagepolicy": "a:b:tag"} «auto!image automation»
      sourceRef: {kind: HelmRepository, name: main}
