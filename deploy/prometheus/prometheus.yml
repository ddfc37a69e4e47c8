global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts and the dashboard rely on this job's name, and group servers by the label "cluster".
  - job_name: allot
    static_configs:
      # Every `allot serve`, standbys too. These addresses match local-cluster.sh and compose.yaml.
      - targets: ["127.0.0.1:8080", "127.0.0.1:8081"]
        labels: {cluster: allot}
