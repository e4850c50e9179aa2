apiVersion: v2
name: apps
version: 1.0.0
dependencies:
  - {name: lib, version: 1.0.0, repository: "oci://r.invalid/c"} «lib@oci://r.invalid/c in prod,staging»
