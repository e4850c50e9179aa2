apiVersion: source.toolkit.fluxcd.io/v1beta2
kind: HelmRepository
metadata: {name: a, namespace: shop}
spec: {url: 'https://a.invalid'}
---
apiVersion: helm.toolkit.fluxcd.io/v2beta1
kind: HelmRelease
metadata: {name: cart, namespace: shop}
spec: {chart: {spec: {chart: cart, sourceRef: {kind: HelmRepository, name: a}}}}
---
apiVersion: helm.toolkit.fluxcd.io/v2beta1
kind: HelmRelease
metadata: {name: mail, namespace: shop}
spec: {chart: {spec: {chart: mail, sourceRef: {kind: HelmRepository, name: a}}}}
