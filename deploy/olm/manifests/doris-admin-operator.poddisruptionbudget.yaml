# Written by scripts/generate.py. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: doris-admin-operator
  labels:
    app.kubernetes.io/name: doris-admin-operator
    app.kubernetes.io/instance: doris-admin-operator
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: doris-admin-operator
      app.kubernetes.io/instance: doris-admin-operator
      app.kubernetes.io/component: operator
