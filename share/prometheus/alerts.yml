# Prometheus alerting rules for pmdapapi(1), scraped through pmproxy.
# They watch the counting. What is a bad IPC or bandwidth depends on the work, and is yours to add.
groups:
  - name: pmdapapi
    rules:
      - alert: PapiNotCounting
        expr: papi_control_state == 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A wanted performance counter is not counting on {{ $labels.hostname }}"
          description: "pminfo -f papi.available.diagnosis gives the cause and the remedy."

      - alert: PapiAgentGone
        expr: >-
          max by (job, instance, hostname) (max_over_time(papi_control_state[1d]))
          unless on (job, instance, hostname) papi_control_state
          and on (job, instance) up == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pmdapapi no longer answers on {{ $labels.hostname }}"
          description: "pmproxy still does. See hwpapi.log and pmcd.log in /var/log/pcp/pmcd."

      - alert: PapiAgentRestarting
        expr: max by (job, instance, hostname) (resets(papi_event_time_enabled[1h])) >= 3
        labels:
          severity: warning
        annotations:
          summary: "pmdapapi restarted {{ $value }} times in an hour on {{ $labels.hostname }}"
          description: "Each restart zeroes the counters. See hwpapi.log and pmcd.log in /var/log/pcp/pmcd."

      - alert: PapiPausedLong
        expr: papi_control_state == 2
        for: 25h
        labels:
          severity: info
        annotations:
          summary: "Counting has been paused for more than a day on {{ $labels.hostname }}"
          description: "pmstore papi.control.pause 0 resumes it."

      - alert: PapiLowCoverage
        expr: >-
          min by (job, instance, hostname)
          (rate(papi_event_time_running[10m]) / (rate(papi_event_time_enabled[10m]) > 0)) < 0.1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "An event is on a counter for less than a tenth of the time on {{ $labels.hostname }}"
          description: "Its counts are rough, or someone else keeps the counters. pmrep :papi-coverage names it."

      # This one needs the recording rules of containers.yml. The last line leaves out a container whose
      # instructions per cycle are often that low.
      - alert: PapiContainerSlowed
        expr: >-
          container:papi_slowdown:ratio1m > 1.25
          and container:papi_ipc:ratio1m < avg_over_time(container:papi_ipc:ratio1m[1d] offset 10m)
          - 2 * stddev_over_time(container:papi_ipc:ratio1m[1d] offset 10m)
        for: 5m
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.pod }}/{{ $labels.container }} takes {{ $value | printf "%.1f" }} times its usual cycles per instruction'
          description: "pcp papi --neighbours on the archives of {{ $labels.hostname }} looks for a cause."
