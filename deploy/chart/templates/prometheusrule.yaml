{{- if .Values.prometheusRule.enabled }}
{{- if not (regexMatch "^([0-9]{1,3}s|([0-9]|1[0-5])m)$" .Values.awsInterval) }}
{{- fail "KubeseamSourceStale takes AWS data of 30 minutes for stale, so with prometheusRule.enabled awsInterval can be at most 15m" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kubeseam.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
