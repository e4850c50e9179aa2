apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: matrix}
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - git: {files: [{path: 'sites/**/site.json'}]}
          - list: {elements: [{chart: web}, {chart: db}]}
  template:
    spec:
      source: {repoURL: 'https://a.invalid', chart: '{{ .chart }}', targetRevision: '{{ .app.version }}'}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: merge}
spec:
  generators:
    - merge:
        mergeKeys: [env]
        generators:
          - list:
              elements:
                - {env: dev, v: 1.0.0} «dns@oci://r.invalid/c in dev»
                - {env: prod, v: 1.1.0} «dns@oci://r.invalid/c»
          - list:
              elements:
                - {env: prod, v: 1.2.0} «dns@oci://r.invalid/c in prod»
                - {env: nowhere, v: 1.3.0}
  template:
    spec:
      sources:
        - {repoURL: r.invalid/c, chart: dns, targetRevision: '{{v}}'}
        - {repoURL: 'https://a.invalid', chart: far, targetRevision: '{{metadata.labels.v}}'} «far!generator parameter»
        - {repoURL: 'https://a.invalid/config.git', path: apps, targetRevision: 1.0.0}
