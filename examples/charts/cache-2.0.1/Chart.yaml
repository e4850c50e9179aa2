apiVersion: v2
name: cache
version: 2.0.1
appVersion: "7.4.2"
annotations:
  artifacthub.io/changes: |
    - kind: fixed
      description: Close idle connections
