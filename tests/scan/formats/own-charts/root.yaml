apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: root}
spec:
  generators:
    - list: {elements: [{name: staging}, {name: prod}]}
  template:
    metadata: {name: "{{name}}"}
    spec:
      source:
        repoURL: https://git.invalid/config.git
        path: apps
        helm: {valueFiles: ["../envs/{{name}}/apps.yaml"]}
