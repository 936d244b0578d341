{{- if .Values.probe }}
{{- range $kind, $resource := dict "ClusterRole" "nodes/proxy" "Role" "pods/log" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "kubeseam.name" $ }}-probe
  {{- if eq $kind "Role" }}
  namespace: kube-system
  {{- end }}
  labels:
    {{- include "kubeseam.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [{{ $resource }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "kubeseam.name" $ }}-probe
  {{- if eq $kind "Role" }}
  namespace: kube-system
  {{- end }}
  labels:
    {{- include "kubeseam.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "kubeseam.name" $ }}-probe
{{ include "kubeseam.subjects" $ }}
{{- end }}
{{- end }}
