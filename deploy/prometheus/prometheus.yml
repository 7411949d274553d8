# An example for a server on the same machine. See docs/monitoring.md.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: thymus
    scrape_interval: 15s
    authorization:
      credentials_file: thymus-token # holds a view token
    static_configs:
      - targets: ["127.0.0.1:8788"]
