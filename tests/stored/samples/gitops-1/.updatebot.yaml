version: 1
dashboard: true
kubernetes_version: "1.33"
environments:
  staging: {}
  prod: {follows: staging, soak: 3d}
rules:
  - {match: {chart: [metrics, logs]}, group: Monitoring stack, labels: [monitoring], assignees: [tester], draft: true}
  - {match: {chart: [ingress, search], level: major}, approval: true}
  - {match: {chart: dns}, reviewers: [acme/network], title: "Move {chart} from {old} to {version}"}
  - {name: a century, match: {chart: young}, min_age: 5200w}
  - {match: {chart: tool}, channel: ops, commit_message: "chore: {chart} {version} ({level})"}
