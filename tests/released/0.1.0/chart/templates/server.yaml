{{- if .Values.server.enabled }}
{{- $server := list . "server" }}
{{- if not (or .Values.server.tokenSecret .Values.server.noAuth) }}{{ fail "server needs tokenSecret, or noAuth" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .Values.server.config | nindent 4 }}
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
---
apiVersion: v1
kind: Service
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
spec:
  selector:
    {{- include "topolabel.selector" $server | nindent 4 }}
  ports:
    - {name: http, port: 49021}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topolabel.metadata" $server | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "topolabel.selector" $server | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "topolabel.selector" $server | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.server.config | sha256sum | quote }}
    spec:
      {{- include "topolabel.pod" $server | nindent 6 }}
      securityContext: {fsGroup: 65532}
      volumes:
        - {name: config, configMap: {name: topolabel-server}}
        - {name: data, persistentVolumeClaim: {claimName: topolabel-server}}
        {{- with .Values.server.tokenSecret }}
        - {name: token, secret: {secretName: {{ quote . }}}}
        {{- end }}
      containers:
        - name: server
          {{- include "topolabel.image" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/topolabel/config.yaml
            - --db=/data/topolabel.db
            - --history=/data/history
            - --listen=0.0.0.0:49021
            - --log-format={{ .Values.logFormat }}
            - {{ if .Values.server.tokenSecret }}--token-file=/etc/topolabel-token/token{{ else }}--no-auth{{ end }}
          env:
            {{- include "topolabel.podEnv" . | nindent 12 }}
            - {name: SQLITE_TMPDIR, value: /data}
          volumeMounts:
            - {name: config, mountPath: /etc/topolabel, readOnly: true}
            - {name: data, mountPath: /data}
            {{- if .Values.server.tokenSecret }}
            - {name: token, mountPath: /etc/topolabel-token, readOnly: true}
            {{- end }}
          ports:
            - {name: http, containerPort: 49021}
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /healthz, port: http}, initialDelaySeconds: 20, timeoutSeconds: 30}
          resources: {{ toJson .Values.server.resources }}
          {{- include "topolabel.securityContext" . | nindent 10 }}
{{- end }}
