# Seven Doris nodes on one machine with 16 GiB. run.sh makes the ConfigMaps, and sets the images' version.
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: ci
spec:
  feSpec:
    replicas: 3
    image: apache/doris:fe-3.0.8
    configMapInfo: {configMapName: fe-conf}
    requests: {cpu: 100m, memory: 1Gi}
    persistentVolumes:
      - name: meta
        mountPath: /opt/apache-doris/fe/doris-meta
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 10Gi}}
  beSpec:
    replicas: 4
    image: apache/doris:be-3.0.8
    configMapInfo: {configMapName: be-conf}
    requests: {cpu: 100m, memory: 1Gi}
    persistentVolumes:
      - name: storage
        mountPath: /opt/apache-doris/be/storage
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 10Gi}}
