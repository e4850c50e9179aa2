# updatebot: chart=db registry=oci://r.invalid/c
helm install db --version 2.0.0 --set host=10.0.0.1 «db@oci://r.invalid/c»
# renovate: datasource=helm depName=dns registryUrl=https://a.invalid

DNS=v3.0.0 «dns@https://a.invalid»
# renovate: datasource=docker depName=image
IMAGE=1.0.0
