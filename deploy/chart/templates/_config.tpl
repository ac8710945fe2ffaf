{{/* The config files of the controller, the server and the burn-in. Their permissions are worked out from the same files. */}}

{{/* Takes a list, or text with commas, and gives a JSON list. */}}
{{- define "topolabel.items" -}}
{{- $items := list }}
{{- range kindIs "slice" . | ternary . (splitList "," (toString (. | default ""))) }}
{{- $items = append $items (toString . | trim) }}
{{- end }}
{{- compact $items | toJson }}
{{- end }}

{{/* The rest take (list $ COMPONENT). */}}

{{/* The engines that it runs, as a JSON list. */}}
{{- define "topolabel.engines" -}}
{{- $values := (first .).Values }}
{{- $own := include "topolabel.values" . | fromYaml }}
{{- $engines := include "topolabel.items" ($own.config).engine | fromJsonArray }}
{{- $outputs := dict "controller" (list "slinky" "kueue" "kai" "volcano" "nfd") "server" (list "slinky") "burn-in" list }}
{{- range get $outputs (index . 1) }}
{{- if (index $values .).enabled }}{{ $engines = append $engines . }}{{ end }}
{{- end }}
{{- if $own.mayLabel }}{{ $engines = append $engines "k8s" }}{{ end }}
{{- uniq $engines | toJson }}
{{- end }}

{{/* Its providers, as a JSON list. */}}
{{- define "topolabel.providers" -}}
{{- $values := (first .).Values }}
{{- $providers := include "topolabel.items" ((include "topolabel.values" . | fromYaml).config).provider | fromJsonArray }}
{{- if eq (index . 1) "controller" }}
{{- $named := include "topolabel.items" $values.controller.provider | fromJsonArray }}
{{- /* The default gives way to config.provider. */}}
{{- if not (and $providers (deepEqual $named (list "dra"))) }}{{ $providers = concat $named $providers }}{{ end }}
{{- if $values.fabricScan.enabled }}{{ $providers = append $providers "infiniband-k8s" }}{{ end }}
{{- if $values.lldp.enabled }}{{ $providers = append $providers "lldp-k8s" }}{{ end }}
{{- end }}
{{- uniq $providers | toJson }}
{{- end }}

{{- define "topolabel.config" -}}
{{- $values := (first .).Values }}
{{- $own := include "topolabel.values" . | fromYaml }}
{{- $config := $own.config | default dict }}
{{- $providers := include "topolabel.providers" . | fromJsonArray }}
{{- $engines := include "topolabel.engines" . | fromJsonArray }}
{{- $providerParams := merge ($own.providerParams | default dict) ($config.providerParams | default dict) }}
{{- $engineParams := $own.engineParams | default dict }}

{{- if eq (index . 1) "controller" }}
{{- $_ := set $config "provider" $providers }}
{{- with $engines }}{{ $_ = set $config "engine" (eq (len .) 1 | ternary (first .) .) }}{{ end }}
{{- if ne (toString $values.acceleratorSource) "auto" }}
{{- $engineParams = merge $engineParams (dict "acceleratorSource" $values.acceleratorSource) }}
{{- end }}
{{- end }}

{{- /* The server only reads these, for `report` in its pod. */}}
{{- if and $values.quarantine.enabled (ne (index . 1) "burn-in") }}
{{- $quarantine := dict }}
{{- range $key, $value := $values.quarantine }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $quarantine $key $value }}{{ end }}
{{- end }}
{{- $_ := set $config "quarantine" $quarantine }}
{{- end }}

{{- if and (eq (index . 1) "server") $values.verdicts.enabled }}
{{- $verdicts := deepCopy $values.verdicts }}
{{- $wanted := dict "verdicts" (pick $verdicts "enabled" "namespaces" "wait") }}
{{- if $verdicts.loki.url }}
{{- $_ := set $wanted "loki" (merge (pick $verdicts.loki "url" "tenant") $verdicts.loki.nodeLogs) }}
{{- $_ = set $wanted.verdicts "workloadLogs" (include "topolabel.given" $verdicts.loki.workloadLogs | fromYaml) }}
{{- end }}
{{- if $verdicts.prometheus.url }}{{ $_ := set $wanted "prometheus" $verdicts.prometheus }}{{ end }}
{{- range $section, $keys := $wanted }}
{{- $given := include "topolabel.given" $keys | fromYaml }}
{{- $_ := set $config $section (mergeOverwrite (get $config $section | default dict) $given) }}
{{- end }}
{{- end }}

{{- if eq (index . 1) "burn-in" }}
{{- $wanted := pick $own "workload" "thresholds" "tolerance" "timeout" "queueTimeout" "parallel" "wholePartitions" }}
{{- $_ := set $wanted "kubernetes" (include "topolabel.given" $own.kubernetes | fromYaml) }}
{{- $_ = set $config "burnIn" (include "topolabel.given" $wanted | fromYaml) }}
{{- end }}

{{- /* A verdict and a burn-in must see a tray in the repair partition as the controller does. */}}
{{- if or (eq (index . 1) "burn-in") (and (eq (index . 1) "server") $values.verdicts.enabled) }}
{{- with ($values.controller.config).repairClique }}{{ $_ := merge $config (dict "repairClique" .) }}{{ end }}
{{- end }}

{{- if $values.webhook.secret }}
{{- $_ := set $config "webhook" (merge ($config.webhook | default dict) (pick $values.webhook "format")) }}
{{- end }}

{{- $engineParams = merge $engineParams ($config.engineParams | default dict) }}
{{- if has "slinky" $engines }}
{{- $slinky := dict "namespace" $values.slinky.namespace "topologyConfigmapName" $values.slinky.configMap }}
{{- $engineParams = merge $engineParams $slinky }}
{{- end }}
{{- if has "nfd" $engines }}{{ $engineParams = merge $engineParams (dict "nfdNamespace" $values.nfd.namespace) }}{{ end }}

{{- $scan := include "topolabel.name" (list (first .) "fabric") }}
{{- if and (has "infiniband-k8s" $providers) (ne $scan "topolabel-fabric") (not $providerParams.configMap) }}
{{- $providerParams = merge $providerParams (dict "infiniband-k8s.configMap" $scan) }}
{{- end }}

{{- with $providerParams }}{{ $_ := set $config "providerParams" . }}{{ end }}
{{- with $engineParams }}{{ $_ := set $config "engineParams" . }}{{ end }}
{{- toYaml $config }}
{{- end }}

{{- define "topolabel.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topolabel.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "topolabel.config" . | nindent 4 }}
{{- end }}

{{/* The PARTS of a pod and its container that give it its settings, and restart the pod when the config file changes. */}}
{{- define "topolabel.configParts" -}}
annotations:
  checksum/config: {{ include "topolabel.config" . | sha256sum | quote }}
{{- with (first .).Values.webhook.secret }}
env:
  - {name: TOPOLABEL_WEBHOOK_URL, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
{{- end }}
volumes:
  - {name: config, configMap: {name: {{ include "topolabel.name" . }}}}
volumeMounts:
  - {name: config, mountPath: /etc/topolabel, readOnly: true}
{{- end }}
