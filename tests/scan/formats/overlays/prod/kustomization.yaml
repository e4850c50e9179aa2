resources: [../base]
patchesStrategicMerge: [fork.yaml]
configMapGenerator:
  - name: versions
    literals:
      - db=2.5.0 «db@https://a.invalid in prod»
replacements:
  - source: {kind: ConfigMap, name: versions, fieldPath: data.db}
    targets: [{select: {name: d.*}, fieldPaths: [spec.chart.spec.version]}]
