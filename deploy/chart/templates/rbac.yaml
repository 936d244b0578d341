apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "kubeseam.name" . }}
  labels:
    {{- include "kubeseam.labels" . | nindent 4 }}
rules:
  {{- .Files.Get "files/rules.yaml" | trim | nindent 2 }}
  {{- with .Values.rbac.extraConfigMaps }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: {{ toJson . }}
    verbs: [get]
  {{- end }}
  {{- if .Values.rbac.listConfigMaps }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "kubeseam.name" . }}
  labels:
    {{- include "kubeseam.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "kubeseam.name" . }}
{{ include "kubeseam.subjects" . }}
