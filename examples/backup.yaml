# One backup of every database of the cluster in doriscluster.yaml. Put your own bucket and keys here.
apiVersion: v1
kind: Secret
metadata:
  name: backup-keys
stringData:
  AWS_ACCESS_KEY_ID: example-access-key
  AWS_SECRET_ACCESS_KEY: example-secret-key
---
apiVersion: doris-admin.io/v1
kind: DorisBackup
metadata:
  name: before-upgrade
spec:
  cluster:
    name: demo
  repository:
    location: s3://backups/demo
    s3:
      endpoint: http://minio.storage:9000
      pathStyle: true
    credentialsSecret: backup-keys
