apiVersion: v2
name: kubeseam
description: Keeps checking where a Kubernetes cluster and its AWS account disagree, and serves metrics
type: application
version: 0.1.0
keywords: [aws, eks, prometheus]
sources: [https://github.com/kubeseam/kubeseam]
