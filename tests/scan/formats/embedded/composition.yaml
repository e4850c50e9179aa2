apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: cluster
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion": "helm.cattle.io/v1", "kind": "HelmChart", "spec": {"chart": "oci://r.invalid/c/a", "version": "1.0.0"}}
spec:
  resources:
    - base:
        apiVersion: helm.crossplane.io/v1beta1
        kind: Release
        spec:
          forProvider:
            chart: {name: dns, repository: "https://a.invalid", version: 3.0.0} «dns@https://a.invalid»
