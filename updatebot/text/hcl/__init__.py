"""HCL, the language of Terraform and OpenTofu, evaluated into traced text."""
