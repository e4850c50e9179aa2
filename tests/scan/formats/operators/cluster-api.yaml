apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: HelmChartProxy
metadata: {name: logs}
spec:
  repoURL: https://a.invalid
  chartName: logs
  version: 7.0.0 «logs@https://a.invalid»
