"""Kubernetes objects as each cluster receives them, after kustomize, Flux and the Flux Operator have had their turn."""
