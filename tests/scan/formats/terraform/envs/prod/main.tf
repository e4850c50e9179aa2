module "logs" {
  source = "../../modules/chart"
  chart  = { version = var.logs }
}

variable "logs" {
  default = "5.0.0" «logs@https://a.invalid»
}
