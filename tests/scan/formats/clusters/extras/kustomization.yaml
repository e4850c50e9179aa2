kind: Component
resources: [cache.yaml]
