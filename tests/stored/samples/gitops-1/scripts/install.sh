# updatebot: chart=tool registry=http://127.0.0.1:1/stable
TOOL_VERSION=v1.0.0
