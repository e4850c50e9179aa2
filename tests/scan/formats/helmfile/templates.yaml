templates:
  site: &site
    chart: main/{{ .Release.Name }}
    version: 1.10 «site@https://a.invalid in dev,prod»
