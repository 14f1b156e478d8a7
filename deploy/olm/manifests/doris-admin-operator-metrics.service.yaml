# Written by scripts/generate.py. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: doris-admin-operator-metrics
  labels:
    app.kubernetes.io/name: doris-admin-operator
    app.kubernetes.io/instance: doris-admin-operator
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: doris-admin-operator
    app.kubernetes.io/instance: doris-admin-operator
    app.kubernetes.io/component: operator
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
