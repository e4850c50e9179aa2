stage: prod
apps: {web: {version: 0.9.0}} «web@https://a.invalid in prod»
