resources: ['https://a.invalid/base']
patches:
  - target: {kind: HelmRelease, name: far}
    patch: |
      - {op: add, path: /spec/chart/spec/version, value: 1.0.0} «far!its target is not here»
helmCharts:
  - {name: dns, repo: 'oci://r.invalid/c', version: 1.0.0} «dns@oci://r.invalid/c»
  - {name: own} «own!local chart»
