apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: edge}
spec:
  generators:
    - git: {files: [{path: "regions/*.yaml"}]}
  template:
    spec:
      source: {repoURL: "https://s.invalid", chart: edge, targetRevision: "{{version}}"}
