helmfiles:
  - {path: team/helmfile.yaml, values: [{cart: 9.0.0}]}
