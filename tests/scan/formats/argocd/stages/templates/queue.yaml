apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: queue}
spec:
  source:
    repoURL: https://s.invalid
    chart: queue
    targetRevision: {{ .Values.queue }}
