# Every option, for helm lint and the lab.
image:
  repository: example.com/kubeseam
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
imagePullSecrets: [{name: registry}]
clusterName: prod
region: eu-west-1
awsInterval: 15m
only: [loadbalancer, node]
skip: [version-skew]
onlyNamespace: shop
ignoreFile: "# nothing is accepted\n"
serveReport: true
probe: true
serviceAccount:
  name: reader
  roleArn: arn:aws:iam::123456789012:role/kubeseam
  annotations: {eks.amazonaws.com/sts-regional-endpoints: "true"}
rbac:
  extraConfigMaps: [edge-controller]
  listConfigMaps: true
service:
  port: 80
  annotations: {prometheus.io/scrape: "true"}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
prometheusRule:
  enabled: true
  labels: {release: prometheus}
resources:
  limits: {memory: 1Gi}
env: [{name: GOMEMLIMIT, value: 900MiB}]
podAnnotations: {team: platform}
podLabels: {team: platform}
priorityClassName: system-cluster-critical
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]
