replicas: 1
logLevel: warn
