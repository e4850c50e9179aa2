helm:
  repo: oci://r.invalid/c/mail
  version: 2.0.0 «mail@oci://r.invalid/c»
