apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: shop
spec:
  interval: 30m
  chart:
    spec:
      chart: shop
      version: ${SHOP_VERSION} # Each cluster sets its own.
      sourceRef: {kind: HelmRepository, name: example}
