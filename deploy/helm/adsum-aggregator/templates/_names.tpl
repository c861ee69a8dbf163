{{- define "aggregator.name" -}}
{{ ternary .Release.Name (printf "%s-aggregator" .Release.Name) (contains "aggregator" .Release.Name) | trunc 63 }}
{{- end }}

{{- define "aggregator.selector" -}}
app.kubernetes.io/name: adsum-aggregator
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "aggregator.labels" -}}
{{ include "aggregator.selector" . }}
app.kubernetes.io/part-of: adsum
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "aggregator.metadata" -}}
name: {{ include "aggregator.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "aggregator.labels" . | nindent 2 }}
{{- end }}

{{- define "aggregator.publicUrl" -}}
{{ .Values.publicUrl | default (and .Values.ingress.host (print "https://" .Values.ingress.host)) }}
{{- end }}

{{- /* A CronJob's name has 52 characters at most. */}}
{{- define "aggregator.backupName" -}}
{{ include "aggregator.name" . | trunc 45 | trimSuffix "-" }}-backup
{{- end }}
