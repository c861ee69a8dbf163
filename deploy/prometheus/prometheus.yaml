# An example. The rules and the dashboard rely on the job name `adsum`.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager.example.com:9093"]

scrape_configs:
  - job_name: adsum
    scheme: https
    authorization:
      # adsum token create --role reader --name prometheus > adsum.token
      credentials_file: adsum.token
    static_configs:
      - targets: ["adsum.example.com:7410"]

  # adsum collector --metrics-listen 0.0.0.0:7411
  - job_name: adsum-collector
    static_configs:
      - targets: ["adsum-collector.example.com:7411"]
