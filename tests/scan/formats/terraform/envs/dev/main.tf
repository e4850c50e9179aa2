module "logs" {
  source = "../../modules/chart"
}
