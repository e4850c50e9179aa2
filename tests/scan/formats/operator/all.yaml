apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {name: flux}
spec:
  distribution: {version: 2.x} «flux2@https://github.com/fluxcd»
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: tenants}
spec:
  inputs:
    - {tenant: red, app: {version: 1.0.0}} «web@oci://r.invalid/c in red»
    - {tenant: blue, app: {version: 1.1.0}} «web@oci://r.invalid/c in blue»
  resourcesTemplate: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: OCIRepository
    metadata:
      name: << inputs.tenant >>
    spec:
      url: oci://r.invalid/c/web
      ref:
        tag: << inputs.app.version | quote >>
