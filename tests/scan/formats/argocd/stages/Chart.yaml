{apiVersion: v2, name: stages, version: 1.0.0}
