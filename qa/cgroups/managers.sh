#!/bin/sh
# Runs in the guest of managers.py: has each manager start a workload of known size.
set -eux
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
# shellcheck source=/dev/null
. /helpers.sh

# pmcd's start script takes minutes in an emulator.
cat >/tmp/pmcd.conf <<END
hwpapi 382 pipe binary /usr/local/bin/pmdapapi
proc 3 pipe binary /var/lib/pcp/pmdas/proc/pmdaproc -d 3
END
mkdir -p /run/pcp
chown pcp /run/pcp
systemd-run --unit=collector -E PMCD_ROOT_AGENT=0 \
    /usr/lib/pcp/bin/pmcd -f -A -i 127.0.0.1 -q 60 -t 60 -n /pmns -c /tmp/pmcd.conf -l /var/log/pcp/pmcd.log
until pminfo -f papi.control.state >/dev/null; do
    sleep 1
done
store enable page-faults
store cgroups 'services containers jobs machines users'

# systemd: a service that runs twice, and an instance of a template, which lies in a slice.
systemd-run --wait --unit=twice workload faults 0 20000
systemd-run --wait --unit=twice workload faults 0 30000
printf '[Service]\nType=oneshot\nExecStart=workload faults 0 %%i\n' >/run/systemd/system/my-work@.service
systemctl start my-work@40000

# Podman with crun, for root and for a user.
mkdir -p /box/usr/bin /box/proc /box/dev /box/sys /box/etc /box/run /box/tmp /box/var/tmp
ldd /usr/local/bin/workload | grep -o '/[^ ]*' | xargs cp -L --parents -t /box
cp /usr/local/bin/workload /box/usr/bin/
cp /etc/os-release /box/etc/
section podman
podman run --network=none --cidfile=/tmp/root.id --rootfs /box workload faults 0 50000
podman pod create --infra=false --name=pod >/dev/null
podman run --network=none --pod=pod --cidfile=/tmp/pod.id --rootfs /box workload faults 0 55000
useradd -m -u 1500 tester
cp -r /box /home/tester/box
chown -R tester /home/tester/box
loginctl enable-linger tester
systemctl start user@1500
runuser -u tester -- env -C /home/tester XDG_RUNTIME_DIR=/run/user/1500 \
    podman run --network=none --cidfile=/tmp/user.id --rootfs /home/tester/box workload faults 0 60000
section containers
for name in root pod user; do
    echo "$name $(cat /tmp/$name.id)"
done
section slurm

# Slurm, with the prolog and the epilog of docs/using.md.
mkdir -p /var/spool/slurmctld /var/spool/slurmd
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=guest(127.0.0.1)
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=none
Prolog=/prolog
Epilog=/epilog
NodeName=guest NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=guest Default=YES
END
echo CgroupPlugin=cgroup/v2 >/etc/slurm/cgroup.conf
# With no address but 127.0.0.1, the resolver gives Slurm none.
busybox ip address add 127.0.0.2/8 dev lo
systemctl restart munge slurmctld slurmd
cd /tmp
timeout 90 sbatch --wait --wrap 'workload faults 0 40000; srun workload faults 0 40000'
timeout 90 sbatch --wait -o plain --wrap 'pminfo -f papi.control.state'
timeout 90 sbatch --wait -o profiled --comment=profile --wrap 'pminfo -f papi.control.state'
until [ -z "$(squeue -h)" ]; do
    sleep 0.5
done
for name in plain profiled; do
    section $name
    cat $name
done

# A machine that is registered with systemd. It comes last, since it mounts cgroup v1, which Slurm
# does not bear.
section nspawn
systemd-nspawn --quiet --directory=/box --machine=my-box --pipe workload faults 0 70000 </dev/null

snapshot last papi.native.percgroup papi.cgroup.ended papi.control.state papi.available.diagnosis
section labels
pminfo -l papi.cgroup.time
section linux
pminfo -f cgroup_usage
