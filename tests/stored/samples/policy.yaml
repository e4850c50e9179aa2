version: 1
ignore_paths: ["archive/**"]
max_open: 5
max_new: 2
base_branch: live
dashboard: true
kubernetes_version: "1.30"
environments:
  staging: {names: [staging], repository: acme/staging}
  prod: {paths: ["clusters/prod/**"], follows: staging, soak: 3d}
rules:
  - name: everything
    match: {chart: "w*", registry: "oci://*", path: "apps/**", kind: flux, environment: prod, level: [patch, minor]}
    ignore: false
    level: minor
    allowed: "<2.0.0"
    prereleases: true
    min_age: 36h
    windows: ["* 9-16 * * 1-5"]
    timezone: Europe/Paris
    approval: true
    range_strategy: widen
    pin_digest: true
    group: shop
    labels: [charts]
    reviewers: [acme/owners]
    assignees: [tester]
    codeowners: false
    draft: true
    title: "{chart} {old} to {version} in {environment} ({level})"
    commit_message: "Bump {chart}"
    automerge: patch
    automerge_without_checks: true
    changelog: https://git.example.com/acme/charts
    channel: ops
