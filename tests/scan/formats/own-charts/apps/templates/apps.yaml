{{- range $name, $app := .Values.apps }}
{{- if $app.enabled }}
{{ include "lib.app" (merge (dict "name" $name) $app) }}
{{- end }}
{{- end }}
{{- $pins := .Files.Get (printf "pins/%s" .Values.stage) | fromYaml }}
{{ include "lib.app" (dict "name" "db" "version" $pins.db) }}
{{- $byCluster := index .Values.proxy .Capabilities.KubeVersion.Minor }}
{{ include "lib.app" (dict "name" "proxy" "version" (default "3.4.0" $byCluster)) }} «proxy@https://a.invalid in prod,staging»
