#!/usr/bin/env bash
# Runs our image, the chart and the official Doris images on a new kind cluster, and deletes that cluster at the end.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."

version=${DORIS_VERSION:-3.0.8}
rows=10000
work=$(mktemp -d)
name=doris-ci-$$
export KUBECONFIG=$work/kubeconfig

fail() {
  echo "$*" >&2
  exit 1
}

expect() {
  local what=$1 actual=$2 expected=$3
  [[ $actual == "$expected" ]] || fail "$what: expected '$expected', got '$actual'"
}

show_state() {
  kubectl get doriscluster/ci --output=yaml
  kubectl get pods,persistentvolumeclaims,events
  kubectl logs --namespace=doris-system --selector=app.kubernetes.io/name=doris-admin-operator --prefix --tail=300
  kubectl logs --selector=app.doris.cluster=ci --prefix --tail=100
}

finish() {
  local status=$?
  set +e
  if ((status != 0)); then show_state; fi
  kind delete cluster --name "$name"
  rm -rf "$work"
  exit "$status"
}
trap finish EXIT

sql() {
  kubectl exec ci-fe-0 --container=fe -- \
    mysql --host=ci-fe-service --port=9030 --user=root --batch --skip-column-names --execute="$1"
}

edit() {
  kubectl patch doriscluster/ci --type=merge --patch="{\"spec\": $1}"
}

wait_ready() {
  kubectl wait doriscluster/ci --for=condition=Ready --timeout="$1"
}

pod_uids() {
  kubectl get pods --selector=app.doris.cluster=ci --output=jsonpath='{range .items[*]}{.metadata.uid}{"\n"}{end}' | sort
}

# Prints a component's .conf file as its image has it. This also pulls the image.
conf_of_image() {
  kubectl run "$1-conf" --image="apache/doris:$1-$version" --restart=Never --command -- \
    cat "/opt/apache-doris/$1/conf/$1.conf" >&2
  kubectl wait "pod/$1-conf" --for=jsonpath='{.status.phase}'=Succeeded --timeout=20m >&2
  kubectl logs "$1-conf"
}

check_rows() {
  for table in single triple; do
    expect "Rows of $table $1" "$(sql "SELECT COUNT(*), SUM(k) FROM ci.$table")" "$rows"$'\t'"$((rows * (rows - 1) / 2))"
  done
}

echo "== Install the operator"
kind create cluster --name "$name" --wait 5m
docker build --tag doris-admin-operator:ci .
kind load docker-image doris-admin-operator:ci --name "$name"
helm install doris-admin-operator charts/doris-admin-operator --namespace doris-system --create-namespace \
  --set image.tag=ci --set webhook.enabled=true --wait

echo "== Deploy Doris, with less memory than its images ask for"
conf_of_image fe | sed -E 's/-Xmx[0-9]+[mg]/-Xmx1536m/; s/-Xms[0-9]+[mg]/-Xms512m/' >"$work/fe.conf"
printf '\nenable_fqdn_mode = true\n' >>"$work/fe.conf"
conf_of_image be >"$work/be.conf"
printf '\nmem_limit = 3G\n' >>"$work/be.conf"
kubectl create configmap fe-conf --from-file="$work/fe.conf"
kubectl create configmap be-conf --from-file="$work/be.conf"
sed -E "s|(apache/doris:[fb]e-).*|\1$version|" .github/kind/cluster.yaml | kubectl apply --filename=-
wait_ready 20m

echo "== Write rows"
sql "CREATE DATABASE ci"
# Each tablet of `single` has one replica, so a backend that left without a drain would take rows along.
for table in single:1 triple:3; do
  sql "CREATE TABLE ci.${table%:*} (k BIGINT) DISTRIBUTED BY HASH(k) BUCKETS 12
       PROPERTIES ('replication_num' = '${table#*:}')"
  sql "INSERT INTO ci.${table%:*} SELECT number FROM numbers('number' = '$rows')"
done
check_rows "at first"

echo "== A scale-in below the tables' replicas is held"
before=$(pod_uids)
edit '{"beSpec": {"replicas": 2}}'
kubectl wait doriscluster/ci --for=jsonpath='{.status.holds[0].guard}'=replicas_fit --timeout=5m
expect "Pods while it is held" "$(pod_uids)" "$before"

echo "== Scale in"
edit '{"beSpec": {"replicas": 3}}'
wait_ready 20m
kubectl wait pod/ci-be-3 --for=delete --timeout=5m
expect "Backends in Doris" "$(sql 'SHOW BACKENDS' | wc -l)" 3
check_rows "after the scale-in"

echo "== Roll every pod"
before=$(pod_uids)
variables='{"envVars": [{"name": "ROLLED", "value": "true"}]}'
edit "{\"feSpec\": $variables, \"beSpec\": $variables}"
wait_ready 40m
after=$(pod_uids)
expect "Pods after the roll" "$(wc -l <<<"$after")" 6
expect "Pods that the roll left out" "$(comm -12 <(echo "$before") <(echo "$after"))" ""
check_rows "after the roll"
