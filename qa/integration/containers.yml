# For promtool test rules, beside the generated recording rules and the alerts.
rule_files: [rules.yml, alerts.yml]
evaluation_interval: 1m
group_eval_order: [pmdapapi-containers, pmdapapi]
tests:
  - name: ratios are the named container's alone, and a reset or an event on fewer CPUs gives none
    interval: 1m
    input_series:
      - {series: 'papi_percgroup_TOT_INS{instance="a",cgroup="/p/c",kind="container",namespace="shop",pod="web",container="4f",container_name="app"}', values: 9000+2000x5 100+2000x5}
      - {series: 'papi_percgroup_TOT_CYC{instance="a",cgroup="/p/c",kind="container",namespace="shop",pod="web",container="4f",container_name="app"}', values: 1000+1000x5 9000+1000x5}
      - {series: 'papi_percgroup_L3_TCM{instance="a",cgroup="/p/c",kind="container",namespace="shop",pod="web",container="4f",container_name="app"}', values: 0+8x11}
      - {series: 'papi_percgroup_topdown_slots{instance="a",cgroup="/p/c",kind="container",namespace="shop",pod="web",container="4f",container_name="app"}', values: 0+100x11}
      - {series: 'papi_percgroup_topdown_retiring{instance="a",cgroup="/p/c",kind="container",namespace="shop",pod="web",container="4f",container_name="app"}', values: 0+25x3 200+125x7}
      - {series: 'papi_percgroup_TOT_INS{instance="a",cgroup="/p",kind="pod",namespace="shop",pod="web"}', values: 0+7777x11}
      - {series: 'papi_percgroup_TOT_INS{instance="a",cgroup="/p/s",kind="sandbox",namespace="shop",pod="web",container="5a"}', values: 0+7x11}
      - {series: 'papi_event_cpus{instance="a",event="TOT_INS"}', values: 8x11}
      - {series: 'papi_event_cpus{instance="a",event="TOT_CYC"}', values: 8x11}
      - {series: 'papi_event_cpus{instance="a",event="L3_TCM"}', values: 8x3 4x7}
      - {series: 'papi_event_cpus{instance="a",event="topdown.slots"}', values: 8x11}
      - {series: 'papi_event_cpus{instance="a",event="topdown.retiring"}', values: 8x11}
      - {series: 'papi_agent_resets{instance="a"}', values: 0x5 1x5}
    promql_expr_test:
      - {expr: '{__name__=~"container:.*"}', eval_time: 0m}
      - expr: '{__name__=~"container:.*ratio1m"}'
        eval_time: 2m
        exp_samples:
          - {labels: 'container:papi_ipc:ratio1m{instance="a",namespace="shop",pod="web",container="app"}', value: 2}
          - {labels: 'container:papi_mpki_l3:ratio1m{instance="a",namespace="shop",pod="web",container="app"}', value: 4}
          - {labels: 'container:papi_topdown_retiring:ratio1m{instance="a",namespace="shop",pod="web",container="app"}', value: 0.25}
      - expr: '{__name__=~"container:.*ratio1m"}'
        eval_time: 5m
        exp_samples:
          - {labels: 'container:papi_ipc:ratio1m{instance="a",namespace="shop",pod="web",container="app"}', value: 2}
      - {expr: '{__name__=~"container:.*"}', eval_time: 6m}

  - name: a container that stays slow raises the alert, and one that often is that slow does not
    interval: 1m
    input_series:
      - {series: 'container:papi_ipc:ratio1m{hostname="a",namespace="shop",pod="web",container="app"}', values: 2x59 1x10}
      - {series: 'container:papi_cpu_seconds:increase1m{hostname="a",namespace="shop",pod="web",container="app"}', values: 60x70}
      - {series: 'container:papi_ipc:ratio1m{hostname="a",namespace="shop",pod="phases",container="app"}', values: 2x19 1x19 2x19 1x10}
      - {series: 'container:papi_cpu_seconds:increase1m{hostname="a",namespace="shop",pod="phases",container="app"}', values: 60x70}
      - {series: 'container:papi_ipc:ratio1m{hostname="a",namespace="shop",pod="idle",container="app"}', values: 2x59 1x10}
      - {series: 'container:papi_cpu_seconds:increase1m{hostname="a",namespace="shop",pod="idle",container="app"}', values: 1x70}
    alert_rule_test:
      - {eval_time: 62m, alertname: PapiContainerSlowed}
      - eval_time: 67m
        alertname: PapiContainerSlowed
        exp_alerts:
          - exp_labels: {severity: info, hostname: a, namespace: shop, pod: web, container: app}
            exp_annotations:
              summary: shop/web/app takes 2.0 times its usual cycles per instruction
              description: pcp papi --neighbours on the archives of a looks for a cause.
