# A case lists every alert that fires, so a second alert for the same fault fails it. A sample is a minute.
# `firing` is what fires at that time, and `ever` what has fired until then.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: dead locations and failed workloads are left to adsum
    interval: 1m
    input_series:
      - &up {series: 'up{job="adsum", instance="a"}', values: 1x180}
      - &build {series: 'adsum_build_info{job="adsum", instance="a"}', values: 1x180}
      - {series: 'adsum_location_connected{job="adsum", instance="a", location="eu-1"}', values: 0x60}
      - {series: 'adsum_location_live{job="adsum", instance="a", location="eu-1"}', values: 0x60}
      - {series: 'adsum_location_age_seconds{job="adsum", instance="a", location="eu-1"}', values: 0+60x60}
      - {series: 'adsum_location_conflict{job="adsum", instance="a", location="us-1"}', values: 1x60}
      - {series: 'adsum_records{job="adsum", instance="a", location="us-1", state="failed"}', values: 3x60}
      - {series: 'adsum_alerts_firing{job="adsum", instance="a", kind="silent"}', values: 1x60}
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 0x60}
    promql_expr_test:
      - expr: &ever count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[3h]))
        eval_time: 60m
        exp_samples: []

  - name: brief faults fire nothing
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_store_writable{job="adsum", instance="a"}', values: 1x9 0 0 1x48}
      - {series: 'adsum_alerts_judged_age_seconds{job="adsum", instance="a"}', values: 1x19 61 121 1x38}
      - {series: 'adsum_fleet_file_refused{job="adsum", instance="a"}', values: 0x9 1x5 0x44}
      - {series: 'adsum_writer_queue{job="adsum", instance="a"}', values: 3x9 1024x2 3x47}
      - {series: 'adsum_receiver_up{job="adsum", instance="a", receiver="slack-1"}', values: 1x9 0x2 1x47}
      - {series: 'adsum_receiver_oldest_seconds{job="adsum", instance="a", receiver="slack-1"}', values: 0x9 0+60x2 0x47}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="0.512"}', values: 0+100x10 1000+100x49}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="1.024"}', values: 0+100x10 1000+100x49}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="4.096"}', values: 0+100x60}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 60m, exp_samples: []}

  - name: an ordinary restart fires nothing
    interval: 1m
    input_series:
      - {series: 'up{job="adsum", instance="a"}', values: 1x9 0x2 1x47}
      - {series: 'adsum_build_info{job="adsum", instance="a"}', values: 1x9 stale _x2 1x47}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="a"}', values: 0x9 stale _x2 780x47}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="eu-1"}', values: 40x9 stale _x2 40 41x46}
      - {series: 'adsum_receiver_oldest_seconds{job="adsum", instance="a", receiver="slack-1"}', values: 0x9 stale _x2 400 0x46}
    promql_expr_test:
      - {expr: *ever, eval_time: 60m, exp_samples: []}

  - name: nor does a restart at another address
    interval: 1m
    input_series:
      - {series: 'up{job="adsum", instance="a"}', values: 1x9 0 stale}
      - {series: 'adsum_build_info{job="adsum", instance="a"}', values: 1x9 stale}
      - {series: 'up{job="adsum", instance="b"}', values: _x12 0 1x47}
      - {series: 'adsum_build_info{job="adsum", instance="b"}', values: _x13 1x47}
    promql_expr_test:
      - {expr: *ever, eval_time: 60m, exp_samples: []}

  - name: nor does an upgrade of three aggregators, whose flags differ meanwhile
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_aggregators{job="adsum", instance="a"}', values: 3x60}
      - {series: 'adsum_aggregators_differ{job="adsum", instance="a"}', values: 0x4 1x10 0x45}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="a"}', values: 0x4 300x55}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="b"}', values: 0x9 600x50}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="c"}', values: 0x14 900x45}
    promql_expr_test:
      - {expr: *ever, eval_time: 60m, exp_samples: []}

  - name: one of three keeps restarting, with other flags
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_aggregators{job="adsum", instance="a"}', values: 3x60}
      - {series: 'adsum_aggregators_differ{job="adsum", instance="a"}', values: 1x60}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="b"}', values: 0+60x5 300x54}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h])) > bool 0
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="AdsumRestarting"}', value: 1}
          - {labels: '{alertname="AdsumAggregatorsDiffer"}', value: 1}

  - name: scrapes fail, and the collector adds no alert
    interval: 1m
    input_series:
      - {series: 'up{job="adsum", instance="a"}', values: 1x9 0x29 1x9}
      - {series: 'adsum_build_info{job="adsum", instance="a"}', values: 1x9 stale _x29 1x9}
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 1x9 0x29 1x9}
    promql_expr_test:
      - expr: &firing sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}
      - expr: *firing
        eval_time: 39m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: the target is absent
    interval: 1m
    input_series:
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}

  - name: the target fails and vanishes by turns
    interval: 1m
    input_series:
      - {series: 'up{job="adsum", instance="a"}', values: 0 0 stale _ 0 0 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}

  - name: the token has limits
    interval: 1m
    input_series:
      - {series: 'up{job="adsum", instance="a"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AdsumMetricsLimited", severity="warning", job="adsum"}', value: 1}

  - name: restarts at changing addresses
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_start_time_seconds{job="adsum", instance="a"}', values: 0x4 stale}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="b"}', values: _x6 360x3 stale}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="c"}', values: _x11 660x3 stale}
      - {series: 'adsum_start_time_seconds{job="adsum", instance="d"}', values: _x16 960x44}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="AdsumRestarting", severity="critical", job="adsum"}', value: 1}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: a run of restarts is not a flapping link
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_start_time_seconds{job="adsum", instance="a"}', values: 0+60x10 600x49}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="eu-1"}', values: 1+1x10 11x49}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="us-1"}', values: 7+1x10 17x49}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="AdsumRestarting", severity="critical", job="adsum"}', value: 1}
      - {expr: 'count_over_time(ALERTS{alertname="AdsumLinksFlapping", alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: an unwritable store is one alert
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_store_writable{job="adsum", instance="a"}', values: 1x9 0x50}
      - {series: 'adsum_alerts_judged_age_seconds{job="adsum", instance="a"}', values: 1x9 1+60x50}
      - {series: 'adsum_writer_queue{job="adsum", instance="a"}', values: 0x9 1024x50}
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 1x60}
      - {series: 'adsum_collector_outbox_queue{instance="a", location="eu-1"}', values: 0x9 50x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 11m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="AdsumStoreUnwritable", severity="critical", job="adsum"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AdsumStoreUnwritable", severity="critical", job="adsum"}', value: 1}

  - name: judging stops
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_store_writable{job="adsum", instance="a"}', values: 1x60}
      - {series: 'adsum_alerts_judged_age_seconds{job="adsum", instance="a"}', values: 1x9 61+60x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m, exp_samples: []}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="AdsumAlertsNotJudged", severity="critical", job="adsum"}', value: 1}

  - name: one receiver fails, one lags and one is well
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_receiver_up{job="adsum", instance="a", receiver="alertmanager-1"}', values: 1x9 0x50}
      - {series: 'adsum_receiver_oldest_seconds{job="adsum", instance="a", receiver="alertmanager-1"}', values: 0x60}
      - {series: 'adsum_receiver_up{job="adsum", instance="a", receiver="slack-1"}', values: 1x60}
      - {series: 'adsum_receiver_oldest_seconds{job="adsum", instance="a", receiver="slack-1"}', values: 0x9 0+60x50}
      - {series: 'adsum_receiver_up{job="adsum", instance="a", receiver="webhook-1"}', values: 1x60}
      - {series: 'adsum_receiver_oldest_seconds{job="adsum", instance="a", receiver="webhook-1"}', values: 2x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AdsumReceiverFailing", severity="critical", job="adsum", receiver="alertmanager-1"}', value: 1}
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="AdsumReceiverFailing", severity="critical", job="adsum", receiver="alertmanager-1"}', value: 1}
          - {labels: '{alertname="AdsumReceiverFailing", severity="critical", job="adsum", receiver="slack-1"}', value: 1}

  - name: drops are told for an hour, and retries are not
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_deliveries_total{job="adsum", instance="a", receiver="slack-1", outcome="dropped"}', values: 0x69 2x110}
      - {series: 'adsum_deliveries_total{job="adsum", instance="a", receiver="webhook-1", outcome="dropped"}', values: _x80 5x100}
      - {series: 'adsum_deliveries_total{job="adsum", instance="a", receiver="webhook-2", outcome="failed"}', values: 0+1x180}
    promql_expr_test:
      - {expr: *firing, eval_time: 69m, exp_samples: []}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="AdsumDeliveriesDropped", severity="warning", job="adsum", receiver="slack-1"}', value: 1}
      - expr: *firing
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="AdsumDeliveriesDropped", severity="warning", job="adsum", receiver="slack-1"}', value: 1}
          - {labels: '{alertname="AdsumDeliveriesDropped", severity="warning", job="adsum", receiver="webhook-1"}', value: 1}
      - {expr: *firing, eval_time: 145m, exp_samples: []}

  - name: the fleet file is refused
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_fleet_file_refused{job="adsum", instance="a"}', values: 0x9 1x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="AdsumFleetFileRefused", severity="warning", job="adsum"}', value: 1}

  - name: a new certificate is refused, and the old one runs out
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_file_refused{job="adsum", instance="a", flag="tls-cert"}', values: 0x9 1x110 0x50}
      # Seven days and half an hour, and then ninety days.
      - {series: 'adsum_certificate_expiry_time_seconds{job="adsum", instance="a"}', values: 606600x120 7776000x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - &refused {labels: '{alertname="AdsumFileRefused", severity="warning", job="adsum", flag="tls-cert"}', value: 1}
      - expr: *firing
        eval_time: 91m
        exp_samples:
          - *refused
          - {labels: '{alertname="AdsumCertificateExpiring", severity="warning", job="adsum"}', value: 1}
      - {expr: *firing, eval_time: 125m, exp_samples: []}

  - name: the queue backs up
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_store_writable{job="adsum", instance="a"}', values: 1x60}
      - {series: 'adsum_writer_queue{job="adsum", instance="a"}', values: 200x19 900x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 32m
        exp_samples:
          - {labels: '{alertname="AdsumWriterBacklog", severity="warning", job="adsum"}', value: 1}

  - name: commits turn slow
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="0.512"}', values: 0+100x20 2090+90x39}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="1.024"}', values: 0+100x20 2090+90x39}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="4.096"}', values: 0+100x60}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="AdsumCommitsSlow", severity="warning", job="adsum"}', value: 1}

  - name: streams turn slow
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="0.512"}', values: 0+90x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="1.024"}', values: 0+100x20 2090+90x39}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="4.096"}', values: 0+100x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="AdsumStreamsSlow", severity="warning", job="adsum"}', value: 1}

  - name: idle histograms fire nothing
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="0.512"}', values: 0x60}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="1.024"}', values: 0x60}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="4.096"}', values: 9x60}
      - {series: 'adsum_commit_duration_seconds_bucket{job="adsum", instance="a", le="+Inf"}', values: 9x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="0.512"}', values: 0x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="1.024"}', values: 0x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="4.096"}', values: 9x60}
      - {series: 'adsum_stream_delay_seconds_bucket{job="adsum", instance="a", le="+Inf"}', values: 9x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 60m, exp_samples: []}

  - name: flapping links are one alert
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_start_time_seconds{job="adsum", instance="a"}', values: 0x90}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="eu-1"}', values: 1x39 2+1x7 9x42}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="us-1"}', values: 1x39 3+2x7 17x42}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="us-2"}', values: 1x39 2+1x4 6x45}
    promql_expr_test:
      - {expr: *firing, eval_time: 44m, exp_samples: []}
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="AdsumLinksFlapping", severity="warning", job="adsum"}', value: 1}
      - {expr: *firing, eval_time: 80m, exp_samples: []}
    alert_rule_test:
      - alertname: AdsumLinksFlapping
        eval_time: 55m
        exp_alerts:
          - exp_labels: {job: adsum, severity: warning}
            exp_annotations:
              summary: Links to the adsum aggregator keep breaking
              description: >-
                Locations with 6 or more links in 30 minutes: 2. The most: us-1 (16) eu-1 (8).
                If they are many, look for a proxy before the aggregator that closes websockets. If few, read their collectors' logs.

  - name: neither a restored store nor a location that flapped and died is flapping
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="eu-1"}', values: 90x39 50x40}
      - {series: 'adsum_location_connections_total{job="adsum", instance="a", location="us-1"}', values: 1x39 3+2x3 9x36}
      - {series: 'adsum_location_live{job="adsum", instance="a", location="us-1"}', values: 1x43 0x36}
    promql_expr_test:
      - {expr: *ever, eval_time: 80m, exp_samples: []}

  - name: a collector is cut off, beside one with a standby
    interval: 1m
    input_series:
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 1x9 0x50}
      - {series: 'adsum_collector_outbox_queue{instance="a", location="eu-1"}', values: 0x9 50x50}
      - {series: 'adsum_collector_connected{instance="b", location="us-1"}', values: 1x60}
      - {series: 'adsum_collector_connected{instance="c", location="us-1"}', values: 0x60}
      - {series: 'adsum_collector_outbox_queue{instance="b", location="us-1"}', values: 0x60}
      - {series: 'adsum_collector_outbox_queue{instance="c", location="us-1"}', values: 80x60}
    promql_expr_test:
      - expr: &collector sum without (alertstate) (ALERTS{alertstate="firing", alertname=~"AdsumCollector.+"})
        eval_time: 24m
        exp_samples: []
      - expr: *collector
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="AdsumCollectorDisconnected", severity="warning", location="eu-1"}', value: 1}

  - name: a collector that is connected for one minute in three
    interval: 1m
    input_series:
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0}
      - {series: 'adsum_collector_connected{instance="b", location="us-1"}', values: 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0 1 1 1 0}
    promql_expr_test:
      - expr: *collector
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AdsumCollectorDisconnected", severity="warning", location="eu-1"}', value: 1}

  - name: an aggregator and a store that work for one minute in three
    interval: 1m
    input_series:
      - *build
      - {series: 'up{job="adsum", instance="a"}', values: 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0}
      - {series: 'adsum_store_writable{job="adsum", instance="a"}', values: 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0 1 0 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="AdsumDown", severity="critical", job="adsum"}', value: 1}
          - {labels: '{alertname="AdsumStoreUnwritable", severity="critical", job="adsum"}', value: 1}

  - name: one outbox does not drain, and one does
    interval: 1m
    input_series:
      - *up
      - *build
      - {series: 'adsum_collector_connected{instance="a", location="eu-1"}', values: 1x60}
      - {series: 'adsum_collector_outbox_queue{instance="a", location="eu-1"}', values: 0x9 50x50}
      - {series: 'adsum_collector_connected{instance="b", location="us-1"}', values: 1x60}
      - {series: 'adsum_collector_outbox_queue{instance="b", location="us-1"}', values: 0x9 900-100x9 4x9 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 24m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="AdsumCollectorBacklog", severity="warning", location="eu-1"}', value: 1}
