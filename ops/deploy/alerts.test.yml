# promtool test rules ops/deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a ruling is late at ten minutes, and not before
    interval: 1m
    input_series:
      - { series: 'up{job="arbiter"}', values: 1x11 }
      - { series: arbiter_oldest_due_ruling_age_seconds, values: 0+60x11 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 9m, exp_samples: [] }
      - expr: count by (alertname, alertstate) (ALERTS)
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="ArbiterRulingLate", alertstate="firing"}', value: 1 }]

  - name: one relay of three only warns, and two page
    interval: 1m
    input_series:
      - { series: 'up{job="arbiter"}', values: 1x30 }
      - { series: 'arbiter_relay_up{relay="a"}', values: 1x30 }
      - { series: 'arbiter_relay_up{relay="b"}', values: 1x20 0x10 }
      - { series: 'arbiter_relay_up{relay="c"}', values: 0x30 }
      - { series: 'arbiter_relay_left_out{relay="c"}', values: 1x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="ArbiterRelayBehind"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing", severity="page"})
        eval_time: 27m
        exp_samples: [{ labels: '{alertname="ArbiterTooFewRelays"}', value: 1 }]

  - name: a missing part is named, and so is a service that is not scraped
    interval: 1m
    input_series:
      - { series: 'arbiter_role_running{role="publisher"}', values: 0x5 }
      - { series: arbiter_workers, values: 0x5 }
    alert_rule_test:
      - alertname: ArbiterPartMissing
        eval_time: 3m
        exp_alerts:
          - { exp_labels: { severity: page, role: publisher }, exp_annotations: { summary: No publisher is running. } }
          - { exp_labels: { severity: page }, exp_annotations: { summary: No worker is running. } }
    promql_expr_test:
      - expr: count(ALERTS{alertname="ArbiterDown", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{ labels: "{}", value: 1 }]

  - name: a store that fills warns before it is full, and detectors that differ page at once
    interval: 1m
    input_series:
      - { series: 'up{job="arbiter"}', values: 1x30 }
      - { series: arbiter_store_filling_up, values: 1x30 }
      - { series: arbiter_store_full, values: 0x20 1x10 }
      - { series: arbiter_detectors_differ, values: 0x27 1x3 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples: [{ labels: '{alertname="ArbiterStoreFillingUp"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing", severity="page"})
        eval_time: 28m
        exp_samples:
          - { labels: '{alertname="ArbiterStoreFull"}', value: 1 }
          - { labels: '{alertname="ArbiterDetectorsDiffer"}', value: 1 }
