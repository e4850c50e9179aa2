---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: OCIRepository
metadata: {name: tagged}
spec:
  url: oci://r.invalid/c/tagged
  ref: {tag: v1.0.0} «tagged@oci://r.invalid/c»
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: OCIRepository
metadata: {name: ranged}
spec:
  url: oci://r.invalid/c/ranged
  ref:
    tag: 0.1.0
    semver: '>=1.0.0-0' «ranged@oci://r.invalid/c»
    semverFilter: .*-rc.*
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: OCIRepository
metadata: {name: sealed}
spec:
  url: oci://r.invalid/c/sealed «sealed!digest with no tag»
  ref: {digest: "sha256:ab"}
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: OCIRepository
metadata: {name: floating}
spec:
  url: oci://r.invalid/c/floating
  ref: {tag: '1.2'} «floating!not a three-part»
---
apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: OCIRepository
metadata: {name: manifests}
spec:
  url: oci://r.invalid/c/manifests
  ref: {tag: 1.0.0} «manifests!holds manifests»
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: remote, namespace: flux-system}
spec:
  path: ./
  sourceRef: {kind: OCIRepository, name: manifests}
