"""Tell Slack."""
