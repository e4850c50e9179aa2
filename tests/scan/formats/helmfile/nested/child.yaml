releases:
  - {name: child, chart: main/child, version: '{{ .Values.given }}'}
