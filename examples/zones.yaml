# Two backends in each of three zones, and one replica of every table in each.
# These are the sandbox's zones. Yours are in: kubectl get nodes -L topology.kubernetes.io/zone
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: zoned
spec:
  feSpec:
    replicas: 3
    image: apache/doris:fe-3.0.8
    persistentVolumes:
      - name: meta
        mountPath: /opt/apache-doris/fe/doris-meta
        persistentVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
  beSpec:
    replicas: 0
    image: apache/doris:be-3.0.8
    persistentVolumes:
      - name: storage
        mountPath: /opt/apache-doris/be/storage
        persistentVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
  bePools:
    - {name: a, replicas: 2, zone: zone-a}
    - {name: b, replicas: 2, zone: zone-b}
    - {name: c, replicas: 2, zone: zone-c}
  replicaPlacement: {zone_a: 1, zone_b: 1, zone_c: 1}
