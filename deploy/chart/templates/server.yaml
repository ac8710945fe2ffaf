{{- define "topolabel.serverParts" -}}
{{- $config := include "topolabel.configParts" (list . "server") | fromYaml -}}
annotations: {{ toJson $config.annotations }}
env:
  - {name: SQLITE_TMPDIR, value: /data}
  {{- range $config.env }}
  - {{ toJson . }}
  {{- end }}
volumes:
  {{- toYaml $config.volumes | nindent 2 }}
  {{- if .Values.server.persistence.enabled }}
  - {name: data, persistentVolumeClaim: {claimName: {{ include "topolabel.name" (list . "server") }}}}
  {{- else }}
  - {name: data, emptyDir: {}}
  {{- end }}
  {{- with .Values.server.tokenSecret }}
  - {name: token, secret: {secretName: {{ quote . }}}}
  {{- end }}
volumeMounts:
  {{- toYaml $config.volumeMounts | nindent 2 }}
  - {name: data, mountPath: /data}
  {{- if .Values.server.tokenSecret }}
  - {name: token, mountPath: /etc/topolabel-token, readOnly: true}
  {{- end }}
{{- end }}

{{- if .Values.server.enabled }}
{{- $server := list . "server" }}
{{- $pod := append $server (include "topolabel.serverParts" . | fromYaml) }}
{{- $scheme := ((.Values.server.config).http).ssl | empty | ternary "HTTP" "HTTPS" }}
{{- $isReachable := or .Values.server.tokenSecret .Values.server.noAuth }}
{{ include "topolabel.configMap" $server }}
{{- if .Values.server.persistence.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.server.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ quote .Values.server.storage }}}}
{{- end }}
{{- if $isReachable }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
  {{- with .Values.server.service.annotations }}
  annotations:
    {{- include "topolabel.texts" . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.server.service.type }}
  selector:
    {{- include "topolabel.selector" $server | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.server.service.port }}, targetPort: 49021}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  {{- include "topolabel.pod" $pod | nindent 2 }}
      securityContext: {fsGroup: 65532}
      containers:
        - name: server
          args:
            - serve
            - --config=/etc/topolabel/config.yaml
            - --db=/data/topolabel.db
            - --history=/data/history
            - --interval={{ .Values.server.interval }}
            - --listen={{ if $isReachable }}0.0.0.0{{ else }}127.0.0.1{{ end }}:49021
            - --log-format={{ .Values.logFormat }}
            {{- if $isReachable }}
            - {{ if .Values.server.tokenSecret }}--token-file=/etc/topolabel-token/token{{ else }}--no-auth{{ end }}
            {{- end }}
          {{- include "topolabel.container" $pod | nindent 10 }}
          {{- if $isReachable }}
          ports:
            - {name: http, containerPort: 49021}
          {{- /* Not /readyz: the one replica would leave the Service, with the page and the metrics that say why. */}}
          readinessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            initialDelaySeconds: 20
            timeoutSeconds: 30
          {{- else if eq $scheme "HTTP" }}
          # The kubelet cannot reach a pod's loopback.
          livenessProbe:
            exec:
              command: [python3, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 49021); c.request('GET', '/healthz'); c.getresponse()"]
            initialDelaySeconds: 20
            periodSeconds: 30
            timeoutSeconds: 30
          {{- end }}
          {{- include "topolabel.securityContext" . | nindent 10 }}
{{- end }}
