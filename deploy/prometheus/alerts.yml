groups:
  - name: allot
    rules:
      - alert: AllotNotDeciding
        expr: count by (cluster) (up{job="allot"}) unless on (cluster) (allot_active == 1 and allot_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No server is active and ready, so nothing new starts."
          runbook: docs/reference/monitoring.md#allotnotdeciding

      - alert: AllotServerDown
        expr: up{job="allot"} == 0 or allot_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready, and cannot take over."
          runbook: docs/reference/monitoring.md#allotserverdown

      - alert: AllotTakeoversRepeat
        # A server that crashes in a loop shows 1 takeover at every scrape, so its restarts are counted too.
        expr: >-
          sum by (cluster) (increase(allot_takeovers_total[30m])) > 4
          or max by (cluster) (changes(process_start_time_seconds{job="allot"}[30m])) > 4
        labels: {severity: warning}
        annotations:
          summary: "The lease keeps changing hands."
          runbook: docs/reference/monitoring.md#allottakeoversrepeat

      - alert: AllotFallingBehind
        expr: max by (cluster) (allot_lag_inputs) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Inputs arrive faster than they are decided."
          runbook: docs/reference/monitoring.md#allotfallingbehind

      - alert: AllotReplicaBehind
        expr: max by (cluster, log) (allot_log_replicas - allot_log_replicas_current) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A replica of the {{ $labels.log }} is away or behind."
          runbook: docs/reference/monitoring.md#allotreplicabehind

      - alert: AllotInputLogFull
        expr: max by (cluster) (avg_over_time(allot_input_log_full[5m])) > 0.25
        labels: {severity: critical}
        annotations:
          summary: "The input log is full, and refuses requests and heartbeats."
          runbook: docs/reference/monitoring.md#allotinputlogfull

      - alert: AllotDiskFilling
        expr: predict_linear(allot_disk_free_bytes[6h], 24 * 3600) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} fills within a day at this rate."
          runbook: docs/reference/monitoring.md#allotdiskfilling

      - alert: AllotDiskFull
        expr: allot_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full."
          runbook: docs/reference/monitoring.md#allotdiskfull

      - alert: AllotChoreFailing
        expr: max by (cluster, chore) (allot_chore_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.chore }} chore keeps failing, so the logs grow."
          runbook: docs/reference/monitoring.md#allotchorefailing

      - alert: AllotNodesLost
        expr: max by (cluster) (increase(allot_decisions_total{kind="node_lost"}[10m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Several nodes were lost within ten minutes, with their work."
          runbook: docs/reference/monitoring.md#allotnodeslost

      - alert: AllotNodesUnhealthy
        expr: max by (cluster, partition) (allot_nodes_closed{reason="unhealthy"}) > 0 or max by (cluster, partition) (allot_gpus_closed{reason="unhealthy"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A node or a GPU in partition {{ $labels.partition }} reports that it is unhealthy."
          runbook: docs/reference/monitoring.md#allotnodesunhealthy

      - alert: AllotNodesSetAside
        # A node is tried again after ten minutes, so a broken one is set aside on and off.
        expr: max by (cluster, partition) (max_over_time(allot_nodes_closed{reason="set_aside"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Nodes in partition {{ $labels.partition }} keep failing to start work."
          runbook: docs/reference/monitoring.md#allotnodessetaside
