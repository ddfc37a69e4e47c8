# For `promtool test rules`. Each alert stays quiet at one time, and fires at another.
rule_files: [alerts.yml]

tests:
  # A takeover does not fire the alert. A standby that never takes over does.
  - interval: 1m
    input_series:
      - {series: 'up{cluster="c", job="allot", instance="a"}', values: 1x30}
      - {series: 'allot_active{cluster="c", job="allot", instance="a"}', values: 1x4 0 1x4 0x20}
      - {series: 'allot_ready{cluster="c", job="allot", instance="a"}', values: 1x30}
    alert_rule_test:
      - {alertname: AllotNotDeciding, eval_time: 5m}
      - alertname: AllotNotDeciding
        eval_time: 15m
        exp_alerts:
          - exp_labels: {cluster: c, severity: critical}
            exp_annotations:
              summary: No server is active and ready, so nothing new starts.
              runbook: docs/reference/monitoring.md#allotnotdeciding

  # A restart does not fire the alert. A server that stays down does.
  - interval: 1m
    input_series:
      - {series: 'up{cluster="c", job="allot", instance="a"}', values: 1 0 0 1x7 0x20}
    alert_rule_test:
      - {alertname: AllotServerDown, eval_time: 2m}
      - alertname: AllotServerDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cluster: c, job: allot, instance: a, severity: warning}
            exp_annotations:
              summary: a is down or not ready, and cannot take over.
              runbook: docs/reference/monitoring.md#allotserverdown

  # A rolling upgrade hands over twice.
  - interval: 1m
    input_series:
      - {series: 'allot_takeovers_total{cluster="c", job="allot", instance="a"}', values: 0x10 1x30 2+1x10}
      - {series: 'allot_takeovers_total{cluster="c", job="allot", instance="b"}', values: 0x12 1x40}
    alert_rule_test:
      - {alertname: AllotTakeoversRepeat, eval_time: 30m}
      - alertname: AllotTakeoversRepeat
        eval_time: 50m
        exp_alerts:
          - exp_labels: {cluster: c, severity: warning}
            exp_annotations:
              summary: The lease keeps changing hands.
              runbook: docs/reference/monitoring.md#allottakeoversrepeat

  # Each server restarts once. Later one crashes in a loop, and some scrapes find it down.
  - interval: 1m
    input_series:
      - {series: 'allot_takeovers_total{cluster="c", job="allot", instance="a"}', values: 1x50}
      - {series: 'process_start_time_seconds{cluster="c", job="allot", instance="a"}', values: 0x10 600x29 2400 stale 2520 2580 stale 2700+60x4}
      - {series: 'process_start_time_seconds{cluster="c", job="allot", instance="b"}', values: 0x12 720x38}
      - {series: 'process_start_time_seconds{cluster="c", job="other", instance="c"}', values: 0+60x50}
    alert_rule_test:
      - {alertname: AllotTakeoversRepeat, eval_time: 30m}
      - alertname: AllotTakeoversRepeat
        eval_time: 50m
        exp_alerts:
          - exp_labels: {cluster: c, severity: warning}
            exp_annotations:
              summary: The lease keeps changing hands.
              runbook: docs/reference/monitoring.md#allottakeoversrepeat

  # A burst that drains, and one that does not.
  - interval: 1m
    input_series:
      - {series: 'allot_lag_inputs{cluster="c", job="allot", instance="a"}', values: 0 50000 20000 0x7 20000+5000x20}
    alert_rule_test:
      - {alertname: AllotFallingBehind, eval_time: 2m}
      - alertname: AllotFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cluster: c, severity: warning}
            exp_annotations:
              summary: Inputs arrive faster than they are decided.
              runbook: docs/reference/monitoring.md#allotfallingbehind

  # A broker that restarts, and one that stays down.
  - interval: 1m
    input_series:
      - {series: 'allot_log_replicas{cluster="c", job="allot", instance="a", log="inputs"}', values: 3x30}
      - {series: 'allot_log_replicas_current{cluster="c", job="allot", instance="a", log="inputs"}', values: 3 2 2 3x7 2x20}
    alert_rule_test:
      - {alertname: AllotReplicaBehind, eval_time: 2m}
      - alertname: AllotReplicaBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {cluster: c, log: inputs, severity: warning}
            exp_annotations:
              summary: A replica of the inputs is away or behind.
              runbook: docs/reference/monitoring.md#allotreplicabehind

  # Full once, and then again after each trim.
  - interval: 1m
    input_series:
      - {series: 'allot_input_log_full{cluster="c", job="allot", instance="a"}', values: 0x5 1 0x8 1 0 1 0 1 0 1}
    alert_rule_test:
      - {alertname: AllotInputLogFull, eval_time: 7m}
      - alertname: AllotInputLogFull
        eval_time: 21m
        exp_alerts:
          - exp_labels: {cluster: c, severity: critical}
            exp_annotations:
              summary: The input log is full, and refuses requests and heartbeats.
              runbook: docs/reference/monitoring.md#allotinputlogfull

  # Steady for six hours, and then a byte less each minute.
  - interval: 1m
    input_series:
      - {series: 'allot_disk_free_bytes{cluster="c", job="allot", instance="a"}', values: 1000x360 1000-1x480}
    alert_rule_test:
      - {alertname: AllotDiskFilling, eval_time: 6h}
      - alertname: AllotDiskFilling
        eval_time: 14h
        exp_alerts:
          - exp_labels: {cluster: c, job: allot, instance: a, severity: warning}
            exp_annotations:
              summary: The disk of a fills within a day at this rate.
              runbook: docs/reference/monitoring.md#allotdiskfilling

  # The disk has space, and then is full.
  - interval: 1m
    input_series:
      - {series: 'allot_disk_full{cluster="c", job="allot", instance="a"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: AllotDiskFull, eval_time: 5m}
      - alertname: AllotDiskFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {cluster: c, job: allot, instance: a, severity: critical}
            exp_annotations:
              summary: The disk of a is full.
              runbook: docs/reference/monitoring.md#allotdiskfull

  # A brief failure, and one that lasts.
  - interval: 1m
    input_series:
      - {series: 'allot_chore_failing{cluster="c", job="allot", instance="a", chore="retention"}', values: 0 1x5 0x5 1x30}
    alert_rule_test:
      - {alertname: AllotChoreFailing, eval_time: 6m}
      - alertname: AllotChoreFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {cluster: c, chore: retention, severity: warning}
            exp_annotations:
              summary: The retention chore keeps failing, so the logs grow.
              runbook: docs/reference/monitoring.md#allotchorefailing

  # Two nodes are lost, and later a whole rack. Both servers count each loss.
  - interval: 1m
    input_series:
      - {series: 'allot_decisions_total{cluster="c", job="allot", instance="a", kind="node_lost"}', values: 0x10 2x15 22x10}
      - {series: 'allot_decisions_total{cluster="c", job="allot", instance="b", kind="node_lost"}', values: 0x10 2x15 22x10}
    alert_rule_test:
      - {alertname: AllotNodesLost, eval_time: 15m}
      - alertname: AllotNodesLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: {cluster: c, severity: warning}
            exp_annotations:
              summary: Several nodes were lost within ten minutes, with their work.
              runbook: docs/reference/monitoring.md#allotnodeslost

  # A node is unhealthy for a moment. Later one GPU stays so.
  - interval: 1m
    input_series:
      - {series: 'allot_nodes_closed{cluster="c", job="allot", instance="a", partition="p", reason="unhealthy"}', values: 0 1x3 0x35}
      - {series: 'allot_gpus_closed{cluster="c", job="allot", instance="a", partition="p", reason="unhealthy"}', values: 0 8x3 0x10 1x24}
    alert_rule_test:
      - {alertname: AllotNodesUnhealthy, eval_time: 12m}
      - alertname: AllotNodesUnhealthy
        eval_time: 30m
        exp_alerts:
          - exp_labels: {cluster: c, partition: p, severity: warning}
            exp_annotations:
              summary: A node or a GPU in partition p reports that it is unhealthy.
              runbook: docs/reference/monitoring.md#allotnodesunhealthy

  # A node is set aside once, and recovers. Later one fails each time that it is tried again.
  - interval: 1m
    input_series:
      - {series: 'allot_nodes_closed{cluster="c", job="allot", instance="a", partition="p", reason="set_aside"}', values: 0 1x9 0x39 1x9 0x2 1x9 0x2 1x9}
    alert_rule_test:
      - {alertname: AllotNodesSetAside, eval_time: 32m}
      - alertname: AllotNodesSetAside
        eval_time: 85m
        exp_alerts:
          - exp_labels: {cluster: c, partition: p, severity: warning}
            exp_annotations:
              summary: Nodes in partition p keep failing to start work.
              runbook: docs/reference/monitoring.md#allotnodessetaside
