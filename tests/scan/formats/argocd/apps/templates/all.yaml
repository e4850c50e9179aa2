apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  sources:
    - repoURL: https://a.invalid
      chart: web
      targetRevision: {{ .Values.web }}
    {{- if .Values.mail }}
    - repoURL: oci://r.invalid/c/mail
      targetRevision: 3.0.0 «mail@oci://r.invalid/c»
    {{- end }}
