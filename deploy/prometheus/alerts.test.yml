# Run with: promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy Tender with a standby raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="tender",instance="a"}', values: 1x40 }
      - { series: 'tender_service_active{service="queue",instance="a"}', values: 1x40 }
      - { series: 'tender_service_active{service="queue",instance="b"}', values: 0x40 }
      - { series: 'tender_service_active{service="offers"}', values: 1x30 0 1x9 }
      - { series: 'tender_service_active{service="binder"}', values: 1x40 }
      - { series: 'tender_service_active{service="relay",instance="a"}', values: 1x40 }
      - { series: 'tender_service_active{service="relay",instance="b"}', values: 0x40 }
      - { series: 'tender_queue_pods{state="ready"}', values: 500x40 }
      - { series: 'tender_binder_bindings_total{outcome="bound"}', values: 0+100x40 }
      - { series: 'tender_binder_bindings_total{outcome="voided"}', values: 0+50x40 }
      - { series: 'tender_binder_bindings_total{outcome="refused"}', values: 0+5x40 }
      - { series: 'tender_offers_batch_seconds_bucket{le="1"}', values: 0+1000x40 }
      - { series: 'tender_offers_batch_seconds_bucket{le="+Inf"}', values: 0+1001x40 }
      - { series: 'tender_offers_waiting_pods', values: 3x20 0 3x19 }
      - { series: 'tender_binder_events_total{outcome="dropped"}', values: 7x40 }
      - { series: 'tender_relay_hosts{contact="live"}', values: 2x40 }
      - { series: 'tender_endpoints_writes_total{outcome="conflict"}', values: 0+1x40 }
      - { series: 'tender_namespaces_terminating{failing="false"}', values: 1x40 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="tender",instance="binder"}', values: 0x40 }
      - { series: 'tender_service_active{service="queue"}', values: 1x40 }
      - { series: 'tender_service_active{service="offers"}', values: 0x40 }
      - { series: 'tender_service_active{service="relay"}', values: 0x40 }
      - { series: 'tender_queue_pods{state="claimed"}', values: 5x40 }
      - { series: 'tender_binder_bindings_total{outcome="refused"}', values: 0+5x40 }
      - { series: 'tender_offers_batch_seconds_bucket{le="1"}', values: 0+90x40 }
      - { series: 'tender_offers_batch_seconds_bucket{le="2.5"}', values: 0+100x40 }
      - { series: 'tender_offers_batch_seconds_bucket{le="+Inf"}', values: 0+100x40 }
      - { series: 'tender_offers_waiting_pods', values: 3x40 }
      - { series: 'tender_queue_events_total{outcome="dropped"}', values: 0+1x40 }
      - { series: 'tender_relay_hosts{contact="silent"}', values: 1x40 }
      - { series: 'tender_endpoints_writes_total{outcome="failed"}', values: 0+1x40 }
      - { series: 'tender_namespaces_terminating{failing="true"}', values: 1x40 }
    promql_expr_test:
      - expr: count by (alertname, service) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="TenderCannotSchedule",service="offers"}', value: 1 }
          - { labels: '{alertname="TenderCannotSchedule",service="binder"}', value: 1 }
          - { labels: '{alertname="TenderNotBinding"}', value: 1 }
          - { labels: '{alertname="TenderServiceInactive",service="relay"}', value: 1 }
          - { labels: '{alertname="TenderProcessDown"}', value: 1 }
          - { labels: '{alertname="TenderBindingsFailing"}', value: 1 }
          - { labels: '{alertname="TenderMatchingSlow"}', value: 1 }
          - { labels: '{alertname="TenderEventsDropped"}', value: 1 }
          - { labels: '{alertname="TenderLentHostSilent"}', value: 1 }
          - { labels: '{alertname="TenderEndpointWritesFailing"}', value: 1 }
          - { labels: '{alertname="TenderNamespaceStuck"}', value: 1 }
          - { labels: '{alertname="TenderPodsWaiting"}', value: 1 }
