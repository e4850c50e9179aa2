resources: [../base]
namePrefix: dev-
patches:
  - target: {labelSelector: 'tier in (front)'}
    patch: "- op: replace\n  path: /spec/chart/spec/version\n  value: '1.2.0'" «web@https://a.invalid in dev»
