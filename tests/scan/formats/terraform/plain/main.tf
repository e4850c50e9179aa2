# Straße: a comment that is not ASCII must not move the places below it.
resource "helm_release" "web" {
  name       = "web"
  repository = "https://a.invalid"
  chart      = "web"
  version    = "1.0.0" «web@https://a.invalid»
}

resource "helm_release" "crds" {
  name       = "crds"
  repository = helm_release.web.repository
  chart      = "crds"
  version    = "~> 1.2" «crds@https://a.invalid»
}

resource "helm_release" "mail" {
  count   = 0
  name    = "mail"
  chart   = "oci://r.invalid/c/mail"
  version = "v${local.mail}"
}

locals {
  mail = "2.0.0" «mail@oci://r.invalid/c»
  each = {
    db  = { version = "3.0.0" } «db@oci://r.invalid/c»
    dns = { version = "4.0.0" } «dns@oci://r.invalid/c»
  }
}

resource "helm_release" "each" {
  for_each   = local.each
  name       = each.key
  repository = "oci://r.invalid/c"
  chart      = each.key
  version    = each.value.version
}

resource "helm_release" "outside" { «outside!depends on data.aws_ssm_parameter.v.value»
  repository = "https://a.invalid"
  chart      = "outside"
  version    = data.aws_ssm_parameter.v.value
}

data "aws_ssm_parameter" "v" {}

resource "helm_release" "lacking" { «lacking!depends on the function strrev»
  repository = "https://a.invalid"
  chart      = "lacking"
  version    = strrev("0.0.1")
}

resource "helm_release" "named" {
  repository = "stable"
  chart      = "named"
  version    = "1.0.0" «named!give that under `sources`»
}

resource "helm_release" "own" { «own!local chart»
  chart = "${path.module}/own"
}

# resource "helm_release" "old" {
#   chart   = "old"
#   version = "1.0.0"
# }
