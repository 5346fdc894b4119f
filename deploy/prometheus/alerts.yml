# For one Tender whose processes are scraped as the job `tender`, with its own `service` label kept.
groups:
  - name: tender
    rules:
      - alert: TenderCannotSchedule
        expr: |
          max by (service) (tender_service_active{service=~"queue|offers|binder"}) == 0
          or absent(tender_service_active{service="queue"})
          or absent(tender_service_active{service="offers"})
          or absent(tender_service_active{service="binder"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.service }} is active, so no pod is placed. Read its log.

      # 15 min outlasts the default --volume-timeout.
      - alert: TenderNotBinding
        expr: |
          sum(tender_queue_pods{state!="waiting"}) > 0
          unless sum(rate(tender_binder_bindings_total{outcome="bound"}[2m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Pods have their turn, but none is bound. Check NATS, the API server and its webhooks.

      - alert: TenderServiceInactive
        expr: max by (service) (tender_service_active{service!~"queue|offers|binder"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: No {{ $labels.service }} is active. Its /readyz and its log say why.

      - alert: TenderProcessDown
        expr: up{job="tender"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} does not answer.'

      - alert: TenderBindingsFailing
        expr: |
          sum(rate(tender_binder_bindings_total{outcome=~"refused|unsettled"}[5m]))
          / sum(rate(tender_binder_bindings_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over a tenth of the Bindings fail. The pods' conditions give the API server's words.

      - alert: TenderMatchingSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(tender_offers_batch_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The slowest slices of the scheduling loop take over a second. Give offers more CPU.

      - alert: TenderEventsDropped
        expr: |
          sum(increase(tender_binder_events_total{outcome="dropped"}[10m])) > 0
          or sum(increase(tender_queue_events_total{outcome="dropped"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Kubernetes events were dropped. Check the permission to create them, and the API server's load.

      - alert: TenderLentHostSilent
        expr: sum(tender_relay_hosts{contact!="live"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A lent host is silent, and its pods fail at --host-timeout, unless they must not run twice. See `tender get offers`.

      - alert: TenderEndpointWritesFailing
        expr: sum(rate(tender_endpoints_writes_total{outcome="failed"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Endpoints cannot be written, so Services may lead to old pods. Read the log of endpoints.

      - alert: TenderNamespaceStuck
        expr: sum(tender_namespaces_terminating{failing="true"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A namespace cannot be cleared. Its conditions say why.

      - alert: TenderPodsWaiting
        expr: sum(tender_offers_waiting_pods) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: For half an hour some pod has had no room. See `tender get queue -A`.
