{{/* A Service's name may have 63 characters, and a release's has at most 53. */}}
{{- define "kubeseam.name" -}}
{{- if contains "kubeseam" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-kubeseam{{ end -}}
{{- end }}

{{- define "kubeseam.selector" -}}
app.kubernetes.io/name: kubeseam
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubeseam.labels" -}}
{{ include "kubeseam.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The labels come last, so that a template can add to them. */}}
{{- define "kubeseam.metadata" -}}
name: {{ include "kubeseam.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kubeseam.labels" . | nindent 2 }}
{{- end }}

{{- define "kubeseam.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "kubeseam.name" .) }}
{{- end }}

{{- define "kubeseam.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "kubeseam.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "kubeseam.image" -}}
{{- required "image.repository is required, since no image has been published; see docs/install.md" .Values.image.repository }}
{{- with .Values.image.digest }}@{{ . }}{{ else }}:{{ required "image.tag or image.digest is required" .Values.image.tag }}{{ end }}
{{- end }}
