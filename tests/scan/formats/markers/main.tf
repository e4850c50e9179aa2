resource "helm_release" "web" {
  version = "~1.2" // updatebot: chart=web registry=https://a.invalid «web@https://a.invalid»
}
