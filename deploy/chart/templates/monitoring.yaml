{{- if .Values.monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "topolabel.metadata" (list . "monitoring") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "topolabel.releaseSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
    {{- if .Values.burnIn.enabled }}
    # The server has the burn-ins' metrics.
    - port: http
      scheme: {{ ((.Values.server.config).http).ssl | empty | ternary "http" "https" }}
      {{- with .Values.server.tokenSecret }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "topolabel.metadata" (list . "monitoring") | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
