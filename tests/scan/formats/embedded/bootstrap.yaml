write_files:
  - path: /manifests/charts.yaml
    content: |
      apiVersion: v1
      kind: Namespace
      ---
      apiVersion: helm.cattle.io/v1
      kind: HelmChart
      metadata: {name: db}
      spec:
        repo: https://a.invalid
        chart: db
        version: 2.0.0 «db@https://a.invalid»
