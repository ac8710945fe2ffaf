# The start of every pod of a test. "$@" is the workload's command. The launcher reads the lines that `say` prints.
say() { echo "topolabel: $*" >&2; }
refuse() { say "cannot start: $*"; exit 127; }
need() { command -v "$1" >/dev/null || refuse "$1: command not found in the image"; }

# A pod's name resolves only once it runs, so no test starts while a partner is in the queue or pulls its image.
wait_for_all_pods() {
  addresses=
  for pod in $TOPOLABEL_PODS; do
    say "waiting for the name $pod to resolve"
    until found=$(getent hosts "$pod"); do sleep 1; done
    addresses="$addresses ${found%% *}"
  done
}

start_sshd() {
  sshd=$(PATH=$PATH:/usr/sbin; command -v sshd) || refuse "sshd: command not found in the image"
  TOPOLABEL_FOLDER=$(mktemp -d) || refuse "there is no writable folder for temporary files"
  export TOPOLABEL_FOLDER
  folder=$TOPOLABEL_FOLDER
  # A login gets none of the container's environment, so each one reads it from here.
  { export -p; echo 'eval "$SSH_ORIGINAL_COMMAND"'; } >"$folder/enter"
  (umask 077; cat "$TOPOLABEL_KEYS/private" >"$folder/key")
  echo "* $(cat "$TOPOLABEL_KEYS/public")" >"$folder/known_hosts"
  printf '%s\n' "Port 2222" "ListenAddress $TOPOLABEL_ADDRESS" "HostKey $folder/key" "PidFile none" "LogLevel ERROR" \
    "AuthorizedKeysFile $TOPOLABEL_KEYS/public" "AuthenticationMethods publickey" "StrictModes no" \
    "ForceCommand /bin/sh $folder/enter" >"$folder/sshd_config"
  printf '%s\n' "Port 2222" "IdentityFile $folder/key" "UserKnownHostsFile $folder/known_hosts" "CheckHostIP no" \
    "BatchMode yes" "ConnectTimeout 10" >"$folder/ssh_config"
  mkdir -p /run/sshd 2>/dev/null
  said=$("$sshd" -t -f "$folder/sshd_config" 2>&1) || refuse sshd: $said
  "$sshd" -D -e -f "$folder/sshd_config" &
  sshd_id=$!
}

# Only mpirun's status counts, so this ends well even if sshd does not.
follow() {
  while [ ! -e "$folder/done" ] && kill -0 "$sshd_id" 2>/dev/null; do sleep 1; done
}

lead() {
  wait_for_all_pods
  ssh="ssh -F $folder/ssh_config"
  hosts=
  for address in $addresses; do
    until said=$($ssh -n "$address" true 2>&1); do
      say waiting for a login at "$address:" $said
      sleep 1
    done
    hosts="$hosts,$address:$TOPOLABEL_RANKS"
  done
  say started
  # Open MPI 4 and 5 name these differently. Only this pod has that ssh_config, so no other may start a daemon.
  OMPI_MCA_plm_rsh_agent=$ssh OMPI_MCA_plm_rsh_no_tree_spawn=1 PRTE_MCA_plm_ssh_agent=$ssh PRTE_MCA_plm_ssh_no_tree_spawn=1 \
    mpirun --allow-run-as-root --bind-to none --host "${hosts#,}" -N "$TOPOLABEL_RANKS" "$@" &
  wait $!
  status=$?
  for address in $addresses; do $ssh -n "$address" ': >"$TOPOLABEL_FOLDER/done"' 2>/dev/null; done
  return $status
}

trap 'exit 143' TERM  # process 1 has no default handlers
need "$1"
need getent
if [ "$TOPOLABEL_START" = per-node ]; then
  wait_for_all_pods
  say started
  exec "$@"
fi
need ssh
need mpirun
start_sshd
trap 'kill "$sshd_id" 2>/dev/null' EXIT
if [ "$TOPOLABEL_INDEX" = 0 ]; then lead "$@"; else follow; fi
