apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata: {name: queue}
spec:
  forProvider:
    chart: {name: queue, repository: "https://a.invalid", version: 5.0.0} «queue@https://a.invalid»
---
apiVersion: helm.crossplane.io/v1beta1
kind: Release
metadata: {name: cache}
spec:
  forProvider:
    chart: {url: "oci://r.invalid/c/cache:6.0.0"} «cache@oci://r.invalid/c»
