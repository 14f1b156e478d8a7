#!/bin/bash
# Does what the image's entry script leaves undone, and then becomes that script. render/launcher.py gives the options.
set -e
work=$1 shown=$2 # One volume, mounted for writing and for reading only.
shift 2
copy='' location='' annotations='' custom='' custom_copy='' keys=() lines=() data=() mounts=() directories=()
while true; do
  case $1 in
  --conf) variable=$2 linked=$3 own=$4 && shift 4 ;;
  --copy) copy=$2 && shift 2 ;;
  --custom) custom=$2 custom_copy=$3 && shift 3 ;;
  --set) keys+=("$2") lines+=("$2 = $3") && shift 3 ;;
  --data) data+=("$2") mounts+=("$3") && shift 3 ;;
  --directory) directories+=("$2") && shift 2 ;;
  --meta) meta=$2 && shift 2 ;;
  --location) location=$2 && shift 2 ;;
  --forced-allocation) annotations=$2 image_conf=$3 && shift 3 ;;
  *) break ;;
  esac
done

# Prints a directory at or below $1 that has Doris's data and is no longer in the configuration.
abandoned() {
  local each
  for each in "${data[@]}"; do [[ $1 -ef $each ]] && return 1; done
  [[ -f $1/cluster_id || -f $1/image/ROLE ]] && echo "$1" && return
  (($2)) && for each in "$1"/*/; do [[ -d $each ]] && abandoned "${each%/}" $(($2 - 1)) && return; done
  return 1
}

for i in "${!data[@]}"; do
  if [[ ! -d ${data[i]} ]] && old=$(abandoned "${mounts[i]}" 6); then
    echo "${data[i]} is not created: its volume already has Doris's data in $old. Put the path back." >&2
    exit 1
  fi
done
# A failure is Doris's to judge: with ignore_broken_disk it starts without that disk.
for each in "${data[@]}" "${directories[@]}"; do mkdir -p -- "$each" || true; done

# The script would register a backend under the tag "default", where Doris gives it other tables' tablets at once.
if [[ $location ]] && client=$(command -v mysql); then
  mkdir -p "$work/bin"
  {
    printf '#!/bin/bash\nclient=%q location=%q\n' "$client" "$location"
    cat <<'END'
words=()
for each; do
  [[ ${each,,} =~ ^alter\ system\ add\ backend\ \"[^\"]*\"\;?$ ]] &&
    each="${each%;} PROPERTIES (\"tag.location\" = \"$location\");"
  words+=("$each")
done
exec "$client" "${words[@]}"
END
  } >"$work/bin/mysql"
  chmod +x "$work/bin/mysql"
  export PATH=$work/bin:$PATH
fi

name=${own##*/}
main=${copy:-$linked}/$name
if [[ -f $annotations ]]; then
  forced=$(sed -n 's#^doris-admin\.io/forced-allocation="\([A-Za-z0-9_.:, ]*\)"$#\1#p' "$annotations")
  key=force_olap_table_replication_allocation
  if [[ $forced && (-f $main || ${#lines[@]} != 0) ]]; then
    keys+=("$key") lines+=("$key = $forced")
  elif [[ $forced ]]; then
    # The script writes to this file too. If nobody can, the operator sets it once the FE runs.
    printf '\n%s\n' "$key = $forced" >>"$image_conf" || true
  fi
fi
[[ -f $main || ${#lines[@]} == 0 ]] || main=$own
if [[ -f $main || $copy ]]; then
  rm -rf "$work/conf"
  mkdir "$work/conf"
  for each in "$linked"/*; do
    [[ ${each##*/} == "$name" || ${each##*/} == "$custom" || ! -e $each ]] || ln -s "$each" "$work/conf/"
  done
  [[ ! -f $custom_copy ]] || ln -s "$custom_copy" "$work/conf/$custom"
  # Read-only, like the ConfigMap: the FE's script would otherwise turn FQDN mode on under FEs that go by IP.
  export "$variable=$shown/conf"
fi
if [[ -f $main ]]; then
  edits=(-e 's/\r$//')
  for each in "${keys[@]}"; do edits+=(-e "s/^[[:space:]]*$each([=:[:space:]].*)?\$//"); done
  # The blank line ends a last line that has no newline, or that a backslash continues.
  { sed -E "${edits[@]}" "$main" && printf '\n' && printf '%s\n' '' "${lines[@]}"; } >"$work/conf/$name"
fi

# The older FE scripts look for their metadata in doris-meta, whatever meta_dir says.
looks_in_default='^if \[\[ -f "[^"]*/doris-meta/image/ROLE" \]\]'
if [[ $meta ]] && grep -q "$looks_in_default" "$1"; then
  sed "s#$looks_in_default#if [[ -f \"\$LAUNCH_META_DIR/image/ROLE\" ]]#" "$1" >"$work/entrypoint.sh"
  LAUNCH_META_DIR=$meta exec bash "$work/entrypoint.sh" "${@:2}"
fi
exec "$@"
