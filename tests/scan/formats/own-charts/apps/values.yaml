apps:
  web:
    enabled: true
    version: 1.0.0 «web@https://a.invalid in staging»
  mail:
    enabled: false
    version: 2.0.0 «mail@https://a.invalid»
proxy:
  "33": 3.3.0 «proxy@https://a.invalid»
  for 3.2.x: 3.2.0 «proxy!the version for 3.2.x»
retired:
  chart: retired
  targetRevision: 1.0.0 «retired!no release that we can follow»
unusedCharts:
  # Nothing reads these.
  old: 1.0.0 «old!no release that we can follow»
  old 0.9.x: 0.9.1 «old!no release that we can follow»
image: 1.0.0
