{{- if .Values.ignoreFile }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubeseam.metadata" . | nindent 2 }}
data:
  ignore.yaml: {{ toJson .Values.ignoreFile }}
{{- end }}
