# Put this file in /etc/grafana/provisioning/dashboards, and the dashboards in the path below.
apiVersion: 1
providers:
  - name: poolwatch
    folder: poolwatch
    type: file
    options:
      path: /var/lib/grafana/dashboards/poolwatch
