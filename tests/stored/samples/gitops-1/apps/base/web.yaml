apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: apps}
spec: {url: "http://127.0.0.1:1/stable"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: apps}
spec:
  chart:
    spec:
      chart: web
      sourceRef: {kind: HelmRepository, name: stable}
  upgrade: {crds: CreateReplace}
  valuesFrom: [{kind: Secret, name: web-secrets}]
  values:
    host: web.${DOMAIN}
    region: ${REGION}
    legacy: true
    types:
      integer: 3
      octal: 0755
      float: 1.50
      boolean: false
      old_boolean: yes
      nothing: null
      quoted: "1.10"
      date: 2024-01-01
      text: Grüße ☃
      list: [1, two, {three: 3}]
      empty: {}
      8080: a number as a key
      block: |
        two
        lines
