# For docker-compose.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tender
    static_configs:
      - targets:
          - queue:9470
          - offers:9470
          - binder:9470
          - relay:9470
          - endpoints:9470
          - namespaces:9470
          - console:9470
