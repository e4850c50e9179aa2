apiVersion: v2
name: shop
version: 1.5.0
appVersion: "3.3.1"
kubeVersion: ">=1.29.0-0"
