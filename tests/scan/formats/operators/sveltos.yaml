apiVersion: config.projectsveltos.io/v1beta1
kind: ClusterProfile
metadata: {name: all}
spec:
  helmCharts:
    - repositoryURL: https://a.invalid
      repositoryName: acme
      chartName: acme/db
      chartVersion: 3.0.0 «db@https://a.invalid»
    - repositoryURL: oci://r.invalid/c
      repositoryName: acme
      chartName: dns
      chartVersion: '{{ .Cluster.metadata.labels.dns | default "4.0.0" }}' «dns@oci://r.invalid/c»
