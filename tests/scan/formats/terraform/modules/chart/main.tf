variable "chart" {
  type = object({
    name    = optional(string, "logs")
    version = optional(string, "6.0.0") «logs@https://a.invalid in dev»
  })
  default = {}
}

resource "helm_release" "this" {
  repository = "https://a.invalid"
  chart      = var.chart.name
  version    = var.chart.version
}
