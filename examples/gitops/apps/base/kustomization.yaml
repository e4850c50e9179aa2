resources: [source.yaml, shop.yaml]
