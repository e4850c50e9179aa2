apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: web, namespace: kube-system}
spec:
  repo: https://a.invalid
  chart: web
  version: 1.0.0 «web@https://a.invalid»
---
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: mail, namespace: kube-system}
spec:
  chart: oci://r.invalid/c/mail
  version: 2.0.0 «mail@oci://r.invalid/c»
---
apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: packed, namespace: kube-system}
spec:
  chart: https://%{KUBERNETES_API}%/static/charts/packed.tgz «packed.tgz!an archive»
---
apiVersion: other.example/v1
kind: HelmChart
metadata: {name: namesake}
spec:
  repo: https://a.invalid
  chart: namesake
  version: 1.0.0 «namesake!no release that we can follow»
