#!/bin/bash
# FE pod 0 with no metadata starts a new, empty cluster when it finds no master. This holds it until there is one.
meta_dir=$1 auth_dir=$2
shift 2 # The rest are options for mysql.

[[ ${POD_NAME##*-} == 0 && ! -f $meta_dir/image/ROLE ]] || exit 0
trap 'exit 143' TERM

frontends() {
  MYSQL_PWD=$3 timeout 15 mysql "${options[@]}" --connect-timeout=2 --host="$1" --port="$FE_QUERY_PORT" --user="$2" \
    --batch --execute='SHOW FRONTENDS'
}

shows_our_master() {
  awk -F '\t' '
    NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
    $column["IsMaster"] == "true" && $column["ClusterId"] == ENVIRON["DORIS_CLUSTER_ID"] { found = 1 }
    END { exit !found }'
}

options=("$@")
IFS=, read -ra hosts <<<"$ENV_FE_ADDR"
while true; do
  # Read on every round, so that a corrected Secret takes effect.
  user=${USER:-root} password=$PASSWD
  [[ -f $auth_dir/username ]] && user=$(<"$auth_dir/username")
  [[ -f $auth_dir/password ]] && password=$(<"$auth_dir/password")
  for host in "${hosts[@]}"; do
    rows=$(frontends "$host" "$user" "$password" || frontends "$host" root '')
    shows_our_master <<<"$rows" && exit 0
  done
  echo "$POD_NAME has no metadata, and waits for a master of cluster $DORIS_CLUSTER_ID at $ENV_FE_ADDR"
  sleep 2
done
