# yaml-language-server: $schema=updatebot.schema.json
#
# The operator's file. docs/configuration.md has every key, and `updatebot config validate` checks it.
# Secrets are never written here: a *_env key names an environment variable, and a *_file key a file.
version: 1

forges:
  github: {type: github, token_env: GITHUB_TOKEN}
  # lab: {type: gitlab, url: "https://gitlab.example.com", token_env: GITLAB_TOKEN}
  # home: {type: gitea, url: "https://git.example.com", token_env: GITEA_TOKEN}

repositories:
  # Put yours here.
  - {forge: github, name: your-organisation/gitops}
  # Or have them found, by owner, topic or a pattern in the name.
  # - {forge: github, owner: your-organisation, topic: gitops}

# Public registries need no entry.
# registries:
#   - {url: "oci://registry.example.com/charts", username: bot, password_env: REGISTRY_PASSWORD}

# slack: {webhook_url_env: SLACK_WEBHOOK_URL}

schedule:
  cron: "0 6 * * 1-5" # At 06:00, Monday to Friday.
  timezone: UTC
  # remind: "0 9 * * 1" # Slack gets the list of open pull requests.

# With a secret, POST /run asks for a run now.
# trigger_secret_env: TRIGGER_SECRET

# Defaults for every repository. Its own .updatebot.yaml has the same keys, and wins.
policy:
  max_open: 20
  # kubernetes_version: "1.33"
  # min_age: 3d
