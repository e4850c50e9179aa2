apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "updatebot.metadata" (dict "root" .) | nindent 2 }}
data:
  updatebot.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
