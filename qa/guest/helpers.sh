# shellcheck shell=sh
# What the tests' scripts use inside the guest.

# start_pmcd [LINE...]: with those lines as papi.conf.
start_pmcd() {
    printf '%s\n' "$@" >/etc/pcp/hwpapi/papi.conf
    echo "hwpapi 382 pipe binary ${agent_prefix-} /usr/bin/pmdapapi -l /var/log/pcp/hwpapi.log" \
        >/tmp/pmcd.conf
    PMCD_ROOT_AGENT=0 pmcd -f -A -i 127.0.0.1 -q "${patience-3}" -t "${patience-5}" -n /pmns \
        -c /tmp/pmcd.conf -l /var/log/pcp/pmcd.log &
    until pminfo -f papi.control.state >/dev/null 2>&1; do
        sleep 0.2
    done
    agent=$(pidof pmdapapi | tr ' ' '\n' | sort -n | head -n 1) # its child may still read tracefs
}

# store CONTROL VALUE
store() {
    pmstore "papi.control.$1" "$2" >/dev/null || ! pminfo -f papi.control.error
}

# section NAME: what follows is filed under that name.
section() {
    echo ">>> section $1"
}

# snapshot NAME METRIC...
snapshot() {
    section "$1"
    shift
    pminfo -f "$@"
}

# footprint NAME: the agent's descriptors, and its resident memory in kB.
footprint() {
    section "$1"
    find "/proc/$agent/fd" -type l | wc -l
    awk '/^RssAnon/ { print $2 }' "/proc/$agent/status"
}

# set_online CPU 0|1
set_online() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}
