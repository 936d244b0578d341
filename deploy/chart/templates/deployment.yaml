apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubeseam.metadata" . | nindent 2 }}
spec:
  # A second pod would spend the account's request budget twice, and find the same.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "kubeseam.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "kubeseam.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # A pod gets its IAM role as it starts, so a new role takes a new pod.
        checksum/service-account: {{ .Values.serviceAccount | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "kubeseam.serviceAccount" . | quote }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kubeseam
          image: {{ include "kubeseam.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - watch
            - --listen=:9808
            {{- $flags := dict "aws-interval" .Values.awsInterval "cluster-name" .Values.clusterName "region" .Values.region
              "namespace" .Values.onlyNamespace "only" (join "," .Values.only) "skip" (join "," .Values.skip) }}
            {{- range $flag, $value := $flags }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.ignoreFile }}
            - --ignore-file=/etc/kubeseam/ignore.yaml
            {{- end }}
            {{- if .Values.serveReport }}
            - --serve-report
            {{- end }}
            {{- if .Values.probe }}
            - --probe
            {{- end }}
          ports:
            - name: http
              containerPort: 9808
          # A run of the checks can take all of a small CPU share.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- range $field, $value := pick .Values "env" "resources" }}
          {{- if $value }}
          {{- dict $field $value | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
      {{- if .Values.ignoreFile }}
          volumeMounts:
            - name: ignore
              mountPath: /etc/kubeseam
              readOnly: true
      volumes:
        - name: ignore
          configMap:
            name: {{ include "kubeseam.name" . }}
      {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
