{{- if .Values.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  {{- with .Values.commonLabels }}
  labels:
    {{- include "topolabel.texts" . | nindent 4 }}
  {{- end }}
{{- end }}
