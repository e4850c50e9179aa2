apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: search, namespace: argocd}
spec:
  destination: {namespace: search}
  source:
    repoURL: http://127.0.0.1:1/stable
    chart: search
    targetRevision: 1.0.0
    helm:
      valuesObject: {replicas: 2}
      parameters: [{name: host, value: search.example.com}]
