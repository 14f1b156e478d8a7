# Three frontends and five backends, with their data on volumes of the default storage class.
# To scale, change a `replicas` and apply the file again.
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: demo
spec:
  feSpec:
    replicas: 3
    image: apache/doris:fe-3.0.8
    requests:
      cpu: 2
      memory: 10Gi # The image's fe.conf gives the JVM an 8 GiB heap.
    persistentVolumes:
      - name: meta
        mountPath: /opt/apache-doris/fe/doris-meta
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 20Gi
  beSpec:
    replicas: 5
    image: apache/doris:be-3.0.8
    requests:
      cpu: 2
      memory: 8Gi
    limits:
      memory: 8Gi
    persistentVolumes:
      - name: storage
        mountPath: /opt/apache-doris/be/storage
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 100Gi
