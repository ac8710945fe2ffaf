#!/bin/bash
# start.sh ROOT DIR NODES TOPOLOGY_FILE [block|tree]   then: ./rig.sh run DIR sinfo ; ./rig.sh down DIR
set -eu; h=$(dirname "$(realpath "$0")"); d=$2
mkdir "$d"; cp "$4" "$d/topology.${4##*.}"; printf '#!/bin/sh\n' >"$d/noop"; chmod +x "$d/noop"; : >"$d/slurmctld.log"
cat "$h/slurm.conf.base" - >"$d/slurm.conf" <<E
TopologyPlugin=topology/${5:-block}
SuspendProgram=/w/noop
ResumeProgram=/w/noop
SuspendTime=86400
ResumeTimeout=3600
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=$3 CPUs=1 State=CLOUD
PartitionName=p Nodes=ALL Default=YES
E
"$h/rig.sh" up "$1" "$d"; "$h/rig.sh" run "$d" slurmctld || true
for _ in $(seq 500); do
  grep -q 'Running as primary' "$d/slurmctld.log" && exit 0
  grep 'fatal:' "$d/slurmctld.log" && break; sleep .02
done; "$h/rig.sh" down "$d"; exit 1
