extraObjects:
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: web}
    spec:
      source: {repoURL: "https://a.invalid", chart: web, targetRevision: 1.0.0} «web@https://a.invalid»
