# A cluster with credentials, its own configuration, and one pod of each component to a node.
# Create the Secret first, with the password in the file ./password (no final newline):
#
#   kubectl create secret generic warehouse-auth --from-literal=username=root --from-file=password
#
# A .conf file here replaces the image's whole file, so it repeats what the start scripts need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: warehouse-fe-conf
data:
  fe.conf: |
    LOG_DIR = ${DORIS_HOME}/log
    JAVA_OPTS_FOR_JDK_17="-Xms16g -Xmx16g -XX:+UseG1GC -Dfile.encoding=UTF-8 -Djavax.security.auth.useSubjectCredsOnly=false --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/jdk.internal.ref=ALL-UNNAMED"
    # Pods change their IP addresses, so members must register by name.
    enable_fqdn_mode = true
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: warehouse-be-conf
data:
  be.conf: |
    LOG_DIR = ${DORIS_HOME}/log
    JAVA_OPTS_FOR_JDK_17="-Xmx2g -Dfile.encoding=UTF-8 -Djavax.security.auth.useSubjectCredsOnly=false --add-opens=java.base/java.net=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED"
    storage_root_path = /opt/apache-doris/be/storage
    # How long a stopping backend waits for running queries.
    grace_shutdown_wait_seconds = 120
---
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata:
  name: warehouse
spec:
  authSecret: warehouse-auth
  enableRestartWhenConfigChange: true
  audit:
    historyLimit: 1000
  feSpec:
    replicas: 3
    electionNumber: 3
    image: apache/doris:fe-3.0.8
    configMapInfo:
      configMapName: warehouse-fe-conf
    requests:
      cpu: 8
      memory: 24Gi
    limits:
      memory: 24Gi
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.doris.ownerreference/name: warehouse-fe
    persistentVolumes:
      - name: meta
        mountPath: /opt/apache-doris/fe/doris-meta
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 100Gi
      - name: log
        mountPath: /opt/apache-doris/fe/log
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 50Gi
  beSpec:
    # One more than a table's three replicas, so that Doris can repair while a node is down.
    replicas: 4
    image: apache/doris:be-3.0.8
    configMapInfo:
      configMapName: warehouse-be-conf
    requests:
      cpu: 16
      memory: 64Gi
    limits:
      memory: 64Gi
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.doris.ownerreference/name: warehouse-be
    persistentVolumes:
      - name: storage
        mountPath: /opt/apache-doris/be/storage
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 1Ti
      - name: log
        mountPath: /opt/apache-doris/be/log
        persistentVolumeClaimSpec:
          accessModes: [ReadWriteOnce]
          resources:
            requests:
              storage: 50Gi
