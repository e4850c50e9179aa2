{{- define "lib.app" }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
spec:
  source:
    repoURL: https://a.invalid
    chart: {{ .name }}
    targetRevision: {{ .version }}
{{- end }}
