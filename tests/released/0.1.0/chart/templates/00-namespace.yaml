{{- if and .Values.agent.enabled .Values.agent.reportOnly (not .Values.controller.enabled) }}
{{- fail "agent.reportOnly needs controller.enabled, or nothing would write the labels" }}
{{- end }}
{{- if and (ne (toString .Values.acceleratorSource) "auto") (or (not .Values.controller.enabled) (and .Values.agent.enabled (not .Values.agent.reportOnly))) }}
{{- fail "acceleratorSource needs controller.enabled and agent.reportOnly: an agent alone knows only its clique" }}
{{- end }}
{{- if and .Values.fabricScan.enabled (not .Values.controller.enabled) }}
{{- fail "fabricScan.enabled needs controller.enabled, which writes the switch labels" }}
{{- end }}
{{- if .Values.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
{{- end }}
