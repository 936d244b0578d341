image:
  # Required: no image has been published. docs/install.md says how to build one.
  repository: ""
  # One of these two is required. The digest wins.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The cluster's name in AWS tags, and its region. Both are worked out from the nodes if empty.
clusterName: ""
region: ""
# How often AWS is read.
awsInterval: 5m

# Names of checks or topics.
only: []
skip: []
# Report only on this namespace's objects. Every namespace is still read.
onlyNamespace: ""
# The text of an ignore file, as in: --set-file ignoreFile=.kubeseam.yaml
ignoreFile: ""

# Serve the report beside the metrics. It shows the network's layout to whoever can reach the pod.
serveReport: false

# Run with --probe, under a second role. That grants nodes/proxy, which also allows commands in any pod.
probe: false

serviceAccount:
  # If false, the ServiceAccount has to exist, as one that eksctl made.
  create: true
  # The default is the name of the chart's other objects.
  name: ""
  # The IAM role, for IRSA. Pod Identity needs none here, only an association.
  roleArn: ""
  annotations: {}

rbac:
  # More ConfigMaps that may be read, such as ingress-nginx's if it has another name than the usual one.
  extraConfigMaps: []
  # Find the hosts in the ConfigMaps that workloads take variables from. That grants reading every ConfigMap.
  listConfigMaps: false

service:
  port: 9808
  annotations: {}

# These two need the Prometheus Operator. The labels are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 1m
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# Memory grows with the cluster, so no limit suits all.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

env: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
