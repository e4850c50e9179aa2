"""Release notes and changelogs."""
