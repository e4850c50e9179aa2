{apiVersion: v2, name: apps, version: 1.0.0}
