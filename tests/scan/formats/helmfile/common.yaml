versions:
  api: 1.0.0 «api@oci://r.invalid/c in dev»
number: 1.10 «number!read as the number 1.1»
