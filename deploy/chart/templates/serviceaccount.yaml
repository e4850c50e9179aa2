apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "updatebot.metadata" (dict "root" .) | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
