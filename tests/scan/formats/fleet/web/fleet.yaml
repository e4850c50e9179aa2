helm:
  repo: https://a.invalid
  chart: web
  version: 1.0.0 «web@https://a.invalid in dev»
targetCustomizations:
  - name: dev
    helm: {values: {replicas: 1}}
  - name: prod
    helm:
      version: 0.9.0 «web@https://a.invalid in prod»
