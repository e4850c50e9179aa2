{{- with .Values.persistence }}
{{- if and .enabled (not .existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "updatebot.metadata" (dict "root" $) | nindent 2 }}
spec:
  accessModes: [{{ .accessMode | default (ternary "ReadWriteMany" "ReadWriteOnce" (gt (int $.Values.shards) 1)) }}]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .size }}}
{{- end }}
{{- end }}
