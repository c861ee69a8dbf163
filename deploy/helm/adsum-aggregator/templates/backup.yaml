{{- define "aggregator.backupJob" }}
{{- $root := .root }}
# One that hangs must not keep the next from running.
activeDeadlineSeconds: 3600
template:
  metadata:
    labels:
      {{- merge (deepCopy .labels) $root.Values.podLabels | toYaml | nindent 6 }}
  spec:
    restartPolicy: Never
    {{- include "aggregator.pod" $root | trim | nindent 4 }}
    containers:
      - name: backup
        {{- include "aggregator.container" $root | trim | nindent 8 }}
        command: {{ toJson .command }}
        env:
          - {name: ADSUM_TOKEN_FILE, value: /etc/adsum/token}
          {{- if .endpoint }}
          - {name: ADSUM_ENDPOINT, value: {{ quote .endpoint }}}
          {{- else }}
          # It takes the same way as the Ingress or the proxy does.
          - {name: ADSUM_ENDPOINT, value: "http://{{ include "aggregator.name" $root }}:{{ $root.Values.service.port }}"}
          - {name: ADSUM_ALLOW_PLAINTEXT, value: "true"}
          {{- end }}
          {{- with $root.Values.backup.caFile }}
          - {name: ADSUM_CA_FILE, value: {{ quote . }}}
          {{- end }}
        resources:
          requests: {cpu: 50m, memory: 64Mi}
        volumeMounts:
          - {name: files, mountPath: /etc/adsum, readOnly: true}
          - {name: backups, mountPath: /backups}
    volumes:
      {{- include "aggregator.filesVolume" $root | trim | nindent 6 }}
      - name: backups
        persistentVolumeClaim: {claimName: {{ include "aggregator.backupClaim" $root | quote }}}
{{- end }}

{{- with .Values.backup }}
{{- if .schedule }}
{{- /* Its own name, or the Service would send requests to its pods. */}}
{{- $labels := set (include "aggregator.labels" $ | fromYaml) "app.kubernetes.io/name" "adsum-backup" }}
{{- $metadata := dict "name" (include "aggregator.backupName" $) "namespace" $.Release.Namespace "labels" $labels }}
{{- $endpoint := .endpoint | default (and $.Values.tls.existingSecret (include "aggregator.publicUrl" $)) }}
{{- if and $.Values.tls.existingSecret (not $endpoint) }}
  {{- fail "a backup must reach the aggregator by a name in its certificate; set backup.endpoint or publicUrl" }}
{{- end }}
{{- $job := dict "root" $ "labels" $labels "endpoint" $endpoint }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  suspend: {{ not (empty $.Values.restoring) }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- include "aggregator.backupJob" (merge (dict "command" (list "adsum" "backup" "/backups" "--keep" (toString (int .keep)))) $job) | trim | nindent 6 }}
{{- if not .existingClaim }}
---
{{- include "aggregator.keptClaim" (dict "metadata" $metadata "volume" .) }}
{{- /* Most storage classes bind a claim only once a pod wants it, and `helm --wait` waits for that. */}}
{{- $spec := include "aggregator.backupJob" (merge (dict "command" (list "adsum" "--version")) $job) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so a changed one needs a new name. */}}
  {{- merge (dict "name" (printf "%s-%.8s" $metadata.name (sha256sum $spec))) $metadata | toYaml | nindent 2 }}
spec:
  {{- $spec | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
