# Compute nodes that follow the load. The autoscaler scales the DorisScaler `elastic-cn`, never the StatefulSet,
# so each node leaves Doris before its pod goes. A compute group takes the same autoScalingPolicy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: elastic-cn-conf
data:
  be.conf: |
    LOG_DIR = ${DORIS_HOME}/log
    # Without this, a CN stores tablets like any backend.
    be_node_role = computation
---
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: elastic
spec:
  feSpec:
    replicas: 3
    image: apache/doris:fe-3.0.8
    requests:
      cpu: 2
      memory: 10Gi
    persistentVolumes:
      - name: meta
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 20Gi
  beSpec:
    replicas: 3
    image: apache/doris:be-3.0.8
    requests:
      cpu: 2
      memory: 8Gi
    persistentVolumes:
      - name: storage
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 100Gi
  cnSpec:
    replicas: 2 # Only to start with.
    image: apache/doris:be-3.0.8
    configMapInfo:
      configMapName: elastic-cn-conf
    requests:
      cpu: 4 # Utilization is measured against this.
      memory: 8Gi
    persistentVolumes:
      - name: storage # Holds group-commit loads until they are flushed.
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 50Gi
    deleteDrainedVolumes: true
    autoScalingPolicy:
      # For KEDA or `kubectl scale dorisscaler elastic-cn --replicas=4`, write only `external: true` here.
      minReplicas: 2
      maxReplicas: 10
      hpaPolicy:
        metrics:
          - type: Resource
            resource:
              name: cpu
              target:
                type: Utilization
                averageUtilization: 60
        behavior:
          scaleDown:
            stabilizationWindowSeconds: 600
