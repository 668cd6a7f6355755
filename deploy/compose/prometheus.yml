# The dashboard sends the alerts, so there are no rules here.
global:
  scrape_interval: 15s
scrape_configs:
  - job_name: sale
    static_configs: [{targets: ["sale:9481"]}]
  - job_name: poolwatch
    static_configs: [{targets: ["dashboard:9470"]}]
