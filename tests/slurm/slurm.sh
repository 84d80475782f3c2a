#!/usr/bin/env bash
# A one-node Slurm on loopback, from Debian's slurm-wlm and munge. All its files are in FOLDER.
#
#   slurm.sh start FOLDER    then: export SLURM_CONF=FOLDER/slurm.conf
#   slurm.sh stop FOLDER
#   slurm.sh run COMMAND…    starts one in a temporary folder, runs the command, and stops it
set -euo pipefail
PATH=$PATH:/usr/sbin

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

write_config() {
  cat >"$SLURM_CONF" <<EOF
ClusterName=drillbook
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# A requeued job waits until its credential has expired, by default for two minutes.
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=60
MaxArraySize=2
# The node has this size on any machine.
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=cpu Nodes=localhost Default=YES MaxTime=INFINITE
EOF
}

start() {
  if ! command -v slurmctld slurmd munged >/dev/null; then
    echo "Slurm is not installed. Run: apt-get install slurm-wlm munge" >&2
    exit 2
  fi
  mkdir -p "$folder/state" "$folder/spool"
  chmod 755 "$folder"
  write_config
  mungekey --create --force --keyfile "$folder/munge.key"
  munged --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
    --pid-file "$folder/munged.pid" --log-file "$folder/munged.log" --seed-file "$folder/munge.seed"
  slurmctld -c
  slurmd -N localhost
  for _ in $(seq 100); do
    [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && return
    sleep 0.3
  done
  tail "$folder"/*.log >&2
  exit 1
}

stop() {
  if [ -e "$folder/slurmd.pid" ]; then
    scancel --full --signal KILL --user "$(id -un)" || true
    for _ in $(seq 100); do
      [ -z "$(squeue --noheader)" ] && break
      sleep 0.3
    done
  fi
  for daemon in slurmd slurmctld munged; do
    pid=$(cat "$folder/$daemon.pid" 2>/dev/null) || continue
    [ "$(cat "/proc/$pid/comm" 2>/dev/null)" = $daemon ] || continue
    kill "$pid"
    timeout 20 tail --pid "$pid" --sleep-interval 0.1 --follow /dev/null || kill -KILL "$pid"
  done
}

case ${1:-} in
  start | stop) folder=$(realpath -m "${2:?name a folder}") ;;
  run) folder=$(mktemp -d) ;;
  *) sed -n '2,6s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
export SLURM_CONF=$folder/slurm.conf
if [ "$1" = run ]; then
  trap 'stop; rm -r "$folder"' EXIT
  start
  "${@:2}"
else
  "$1"
fi
