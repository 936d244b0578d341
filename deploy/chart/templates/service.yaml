apiVersion: v1
kind: Service
metadata:
  {{- include "kubeseam.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # The pod is not ready while a source is stale, which is when its metrics matter most.
  publishNotReadyAddresses: true
  selector:
    {{- include "kubeseam.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
