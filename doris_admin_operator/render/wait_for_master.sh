#!/bin/bash
# Holds an FE with no metadata that would start a second cluster. Pod 0 does when it finds no master. A decoupled one
# does, even beside a master, when it is the first follower on the MetaService's list: it waits until it is dropped.
# Where the cluster's id is not known it is "any", and every FE with no metadata waits, which shows the operator so.
meta_dir=$1 auth_dir=$2
shift 2 # The rest are options for mysql.

[[ -f $meta_dir/image/ROLE ]] && exit 0
[[ ${POD_NAME##*-} == 0 || $DORIS_DECOUPLED == true || $DORIS_CLUSTER_ID == any ]] || exit 0
trap 'exit 143' TERM

frontends() {
  MYSQL_PWD=$3 timeout 15 mysql "${options[@]}" --connect-timeout=2 --host="$1" --port="$FE_QUERY_PORT" --user="$2" \
    --batch --execute='SHOW FRONTENDS'
}

shows_our_master() {
  awk -F '\t' '
    NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
    $column["IsMaster"] != "true" { next }
    ENVIRON["DORIS_CLUSTER_ID"] == "any" || $column["ClusterId"] == ENVIRON["DORIS_CLUSTER_ID"] { found = 1 }
    END { exit !found }'
}

lists_this_follower() {
  awk -F '\t' '
    NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
    $column["Role"] != "FOLLOWER" { next }
    { split($column["Host"], label, ".") }
    $column["Host"] == ENVIRON["POD_IP"] { found = 1 }
    label[1] == ENVIRON["POD_NAME"] && label[3] == ENVIRON["POD_NAMESPACE"] { found = 1 }
    END { exit !found }'
}

options=("$@")
IFS=, read -ra hosts <<<"$ENV_FE_ADDR"
while true; do
  # Read on every round, so that a corrected Secret takes effect.
  user=${USER:-root} password=$PASSWD
  [[ -f $auth_dir/username ]] && user=$(<"$auth_dir/username")
  [[ -f $auth_dir/password ]] && password=$(<"$auth_dir/password")
  awaited="a master of cluster $DORIS_CLUSTER_ID at $ENV_FE_ADDR"
  for host in "${hosts[@]}"; do
    rows=$(frontends "$host" "$user" "$password" || frontends "$host" root '')
    shows_our_master <<<"$rows" || continue
    [[ $DORIS_DECOUPLED == true ]] && lists_this_follower <<<"$rows" || exit 0
    awaited="the operator to drop its former self from Doris"
  done
  echo "$POD_NAME has no metadata, and waits for $awaited"
  sleep 2
done
