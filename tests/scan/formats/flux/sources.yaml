---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: main, namespace: apps}
spec:
  url: https://a.invalid/
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: bucket}
spec:
  url: s3://bucket
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: login}
spec:
  url: https://user:hunter2@b.invalid
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: twice, namespace: x}
spec:
  url: https://a.invalid
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: twice, namespace: y}
spec:
  url: https://b.invalid
