apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: infra}
spec: {url: "http://127.0.0.1:1/stable"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: ingress, namespace: infra}
spec:
  chart:
    spec:
      chart: ingress
      version: "1.0.x"
      sourceRef: {kind: HelmRepository, name: stable}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: dns, namespace: infra}
spec:
  chart:
    spec:
      chart: dns
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: stable}
  dependsOn: [{name: ingress}]
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: young, namespace: infra}
spec:
  chart:
    spec:
      chart: young
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: stable}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: settled, namespace: infra}
spec:
  chart:
    spec:
      chart: settled
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: stable}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: frozen, namespace: infra}
spec:
  chart:
    spec:
      chart: frozen
      version: 1.0.0 # updatebot: ignore
      sourceRef: {kind: HelmRepository, name: stable}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: missing, namespace: infra}
spec:
  chart:
    spec:
      chart: missing
      version: 1.0.0
      sourceRef: {kind: HelmRepository, name: stable}
