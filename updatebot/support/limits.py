"""How much untrusted input we take. docs/security.md lists these, and a test keeps that list true."""

MIB = 1024 * 1024

FILE_BYTES = 16 * MIB
NESTING = 100
YAML_NODES = 1_000_000  # In one file, with aliases expanded.
INCLUDE_DEPTH = 32
RESOURCES = 50_000  # Built from one kustomization, cluster or generator.
TEMPLATE_STEPS = 500_000
TEMPLATE_BYTES = 16 * MIB
INDEX_BYTES = 256 * MIB
ARCHIVE_BYTES = 100 * MIB
RESPONSE_BYTES = 32 * MIB
TAG_PAGES = 1000
REQUEST_SECONDS = 120
RETRY_WAIT_SECONDS = 30
GIT_SECONDS = 300
HELM_SECONDS = 60
RELEASE_RENDERS = 400
UPGRADE_RENDERS = 4000
