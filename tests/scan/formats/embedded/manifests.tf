resource "kubectl_manifest" "queue" {
  yaml_body = <<-YAML
    apiVersion: v1
    kind: Namespace
    ---
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: ${var.name}
    spec:
      source:
        repoURL: https://a.invalid
        chart: queue
        targetRevision: 4.0.0 «queue@https://a.invalid»
  YAML
}
