version: 1
forges:
  app: {type: github, app_id: 7, private_key_env: KEY, private_key_file: /key}
  lab: {type: gitlab, url: "https://gitlab.example.com", token_env: TOKEN, username: bot}
  home: {type: forgejo, url: "https://git.example.com", token_file: /token}
  disk: {type: local}
repositories:
  - {forge: lab, name: "gitops-*", owner: acme, topic: gitops, policy: {channel: ops}}
registries:
  - {url: "https://charts.example.com", username: bot, password_env: PASSWORD, password_file: /password}
  - {url: "oci://registry.example.com", username_env: USER, token_env: TOKEN, credential_helper: gcr, plain_http: true}
slack:
  token_env: TOKEN
  channel: "#charts"
  api_url: https://slack.example.com/api/
  channels:
    ops: {webhook_url_env: HOOK, webhook_url_file: /hook}
schedule: {cron: "0 6 * * 1-5", timezone: Europe/Paris, remind: "@weekly"}
listen: "0.0.0.0:8080"
trigger_secret_env: SECRET
trigger_secret_file: /secret
policy: {max_open: 20}
author: {name: bot, email: bot@example.com}
ca_files: [/ca.pem]
allowed_hosts: ["*.example.com"]
changelog_repositories: ["acme/*"]
flux_releases_url: https://git.example.com/api/v1/repos/mirror/flux2/releases
concurrency: 2
repository_timeout: 10m
rate_limit_wait: 1m
cache_size: 500Mi
