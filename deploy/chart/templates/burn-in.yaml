{{- define "topolabel.burnInParts" -}}
{{- $server := list . "server" }}
{{- $config := include "topolabel.configParts" (list . "burn-in") | fromYaml }}
{{- /* SQLite can be shared only by the processes of one host, and the volume is ReadWriteOnce. */}}
{{- $beside := dict "labelSelector" (dict "matchLabels" (include "topolabel.selector" $server | fromYaml)) "topologyKey" "kubernetes.io/hostname" }}
{{- $affinity := deepCopy (.Values.burnIn.affinity | default dict) }}
{{- $pods := $affinity.podAffinity | default dict }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $_ := set $pods $required (append (get $pods $required | default list) $beside) -}}
affinity: {{ set $affinity "podAffinity" $pods | toJson }}
env:
  - {name: SQLITE_TMPDIR, value: /data}
  {{- range $config.env }}
  - {{ toJson . }}
  {{- end }}
volumes:
  {{- toYaml $config.volumes | nindent 2 }}
  - {name: data, persistentVolumeClaim: {claimName: {{ include "topolabel.name" $server }}}}
volumeMounts:
  {{- toYaml $config.volumeMounts | nindent 2 }}
  - {name: data, mountPath: /data}
{{- end }}

{{- if .Values.burnIn.enabled }}
{{- $burnIn := list . "burn-in" }}
{{- $pod := append $burnIn (include "topolabel.burnInParts" . | fromYaml) }}
{{- $template := (include "topolabel.pod" $pod | fromYaml).template }}
{{- /* It fails when it finds something, and that needs no verdict. */}}
{{- $_ := set $template.metadata.labels "topolabel.io/burn-in" "runner" }}
{{- with .Values.server.tolerations }}
{{- $_ = set $template.spec "tolerations" (concat ($template.spec.tolerations | default list) . | uniq) }}
{{- end }}
{{ include "topolabel.serviceAccount" $burnIn }}
{{ include "topolabel.role" (list . "burn-in" "" "burn-in") }}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list]}
  {{- include "topolabel.clusterRules" $burnIn | nindent 2 }}
{{- if has "infiniband-k8s" (include "topolabel.providers" $burnIn | fromJsonArray) }}
{{ include "topolabel.role" (list . "burn-in" .Release.Namespace "burn-in") }}
  {{- include "topolabel.ownRules" $burnIn | nindent 2 }}
{{- end }}
{{ include "topolabel.role" (list . "burn-in" .Values.burnIn.kubernetes.namespace "burn-in-tests") }}
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, delete, deletecollection]}
  - {apiGroups: [""], resources: [pods], verbs: [deletecollection]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # These go with the Job that owns them.
  - {apiGroups: [""], resources: [services, secrets], verbs: [create]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [create]}
{{- include "topolabel.configRoles" $burnIn }}
---
{{ include "topolabel.configMap" $burnIn }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "topolabel.metadata" $burnIn | nindent 2 }}
spec:
  schedule: {{ quote .Values.burnIn.schedule }}
  {{- with .Values.burnIn.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  suspend: {{ .Values.burnIn.suspend }}
  concurrencyPolicy: Forbid
  # A night that was missed is not made up for by day.
  startingDeadlineSeconds: 3600
  jobTemplate:
    metadata:
      labels:
        {{- toYaml $template.metadata.labels | nindent 8 }}
    spec:
      # Exit 1 means that it found something, so nothing is tried again but a pod that was evicted.
      backoffLimit: 0
      podFailurePolicy:
        rules:
          - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
      # So that one that never gets its node does not forbid all later ones.
      activeDeadlineSeconds: 72000
      template:
        metadata:
          {{- toYaml $template.metadata | nindent 10 }}
        spec:
          {{- toYaml $template.spec | nindent 10 }}
          restartPolicy: Never
          # For removing its tests.
          terminationGracePeriodSeconds: 120
          securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: burn-in
              args:
                - burn-in
                - --config=/etc/topolabel/config.yaml
                - --launcher=kubernetes
                - --db=/data/topolabel.db
                - --older-than={{ .Values.burnIn.olderThan }}
              {{- include "topolabel.container" $pod | nindent 14 }}
              {{- include "topolabel.securityContext" . | nindent 14 }}
{{- end }}
