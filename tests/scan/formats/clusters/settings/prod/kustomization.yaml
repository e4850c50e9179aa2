namespace: flux-system
configMapGenerator:
  - name: vars
    envs: [vars.env]
    literals: [URL=https://b.invalid]
