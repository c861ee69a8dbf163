{{- /* What the aggregator's pods and those that take backups have in common. */}}
{{- define "aggregator.pod" }}
{{- with .Values }}
# It never asks Kubernetes anything.
automountServiceAccountToken: false
# A Service named adsum-something would set ADSUM_ variables.
enableServiceLinks: false
securityContext:
  {{- toYaml .podSecurityContext | nindent 2 }}
{{- range $field, $value := pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with .image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "aggregator.container" }}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "aggregator.filesVolume" }}
- name: files
  projected:
    # 0440
    defaultMode: 288
    sources:
      {{- include "aggregator.files" . | trim | nindent 6 }}
{{- end }}

{{- /* The claim that holds the scheduled backups, if there are any. */}}
{{- define "aggregator.backupClaim" }}
{{- with .Values.backup }}
{{- .existingClaim | default (and .schedule (include "aggregator.backupName" $)) }}
{{- end }}
{{- end }}
