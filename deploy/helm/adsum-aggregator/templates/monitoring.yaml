{{- with .Values.monitoring }}
{{- $metadata := merge (include "aggregator.metadata" $ | fromYaml) (dict "labels" .labels) }}
{{- if .podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "aggregator.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: api
      authorization: {credentials: {name: {{ quote .token.existingSecret }}, key: {{ quote .token.key }}}}
      {{- if $.Values.tls.existingSecret }}
      scheme: https
      tlsConfig: {{ toJson .tlsConfig }}
      {{- end }}
      # The label `namespace` is that of a workload, and not that of the aggregator's pod.
      honorLabels: true
      # The rules and the dashboard go by this name.
      relabelings: [{action: replace, targetLabel: job, replacement: adsum}]
{{- end }}
{{- if .rules }}
{{- $groups := list }}
{{- range (fromYaml .rules).groups }}
  {{- if eq .name "adsum-aggregator" }}{{ $groups = append $groups . }}{{ end }}
{{- end }}
{{- if not $groups }}
  {{- fail "monitoring.rules has no group adsum-aggregator; pass --set-file monitoring.rules=deploy/prometheus/rules.yaml" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
