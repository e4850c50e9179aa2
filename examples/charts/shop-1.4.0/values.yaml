replicaCount: 1
logLevel: info
