apiVersion: fleet.cattle.io/v1alpha1
kind: HelmOp
metadata: {name: db}
spec:
  helm: {repo: "https://a.invalid", chart: db, version: 3.0.0} «db@https://a.invalid»
