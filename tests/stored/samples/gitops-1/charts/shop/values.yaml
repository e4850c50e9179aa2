db: {replicas: 2}
