stage: staging
