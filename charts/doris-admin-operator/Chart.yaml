apiVersion: v2
name: doris-admin-operator
description: A Kubernetes operator for Apache Doris that drains before it shrinks
type: application
# scripts/generate.py copies both versions from doris_admin_operator/__init__.py.
version: 0.1.0
appVersion: "0.1.0"
# The -0 admits suffixed versions, such as v1.31.4-eks-2d5f260 and v1.31.5-gke.1023000.
kubeVersion: ">=1.29.0-0"
keywords: [doris, database, olap, operator]
