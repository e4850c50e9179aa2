locals {
  stage = trimprefix(terraform.workspace, "shop-")
  stages = {
    test = { queue = "2.3.0" } «queue@https://a.invalid in test»
    live = { queue = "2.2.0" } «queue@https://a.invalid in live»
  }
  file = yamldecode(file("${path.module}/versions/${terraform.workspace}.yaml"))
}

resource "helm_release" "queue" {
  repository = "https://a.invalid"
  chart      = "queue"
  version    = local.stages[local.stage].queue
}

resource "helm_release" "cache" {
  repository = "https://a.invalid"
  chart      = "cache"
  version    = local.file.cache
}

resource "helm_release" "proxy" {
  repository = "https://a.invalid"
  chart      = "proxy"
  version = lookup(
    { eu = "1.1.0" }, «proxy@https://a.invalid in eu»
    terraform.workspace,
    "1.0.0", «proxy@https://a.invalid»
  )
}
