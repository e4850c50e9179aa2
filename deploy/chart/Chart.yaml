apiVersion: v2
name: updatebot
description: Keeps Helm chart versions current in Flux, helmfile and Argo CD repositories
type: application
version: 0.1.0
appVersion: 0.1.0
