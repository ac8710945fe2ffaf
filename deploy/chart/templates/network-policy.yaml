{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range $component := list "agent" "controller" "fabric" "server" "burn-in" }}
{{- $part := list $ $component }}
{{- if (include "topolabel.values" $part | fromYaml).enabled }}
{{- $isServer := eq $component "server" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topolabel.metadata" $part | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topolabel.selector" $part | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- /* A rule with no peers would let everyone in, so an empty list gives no rule. The burn-in has no port. */}}
  {{- with and (ne $component "burn-in") ($isServer | ternary $policy.serverFrom $policy.metricsFrom) }}
  ingress:
    - ports:
        - {protocol: TCP, port: {{ $isServer | ternary "http" "metrics" }}}
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  {{- with $policy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
