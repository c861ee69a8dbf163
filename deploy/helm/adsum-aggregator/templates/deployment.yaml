{{- $isShared := .Values.database.existingSecret }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.existingSecret) }}
{{- $backups := and .Values.restoring (include "aggregator.backupClaim" .) }}
{{- $hasScratch := or .Values.restoring (not $isShared) }}
{{- with .Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "aggregator.metadata" $ | nindent 2 }}
spec:
  replicas: {{ ternary 1 .replicas (not (empty .restoring)) }}
  {{- if $isShared }}
  # A new pod exits if the database is away, and the old ones then stay.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- else }}
  # One writer. Where two pods overlap all the same, as in an eviction, the store's lock turns the second away.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      {{- include "aggregator.selector" $ | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "aggregator.labels" $ | fromYaml) .podLabels | toYaml | nindent 8 }}
      annotations:
        # The fleet and OIDC files are left out, since a change to them is not worth a restart.
        checksum/files: {{ list .token .ca.pem | toJson | sha256sum | quote }}
        {{- with .podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "aggregator.pod" $ | trim | nindent 6 }}
      {{- if $isShared }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "aggregator.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: aggregator
          {{- include "aggregator.container" $ | trim | nindent 10 }}
          env:
            {{- include "aggregator.environment" $ | trim | nindent 12 }}
          {{- if .restoring }}
          # With no port, the Service sends it nothing.
          command: [adsum, restore, --idle]
          {{- else }}
          command: [adsum, aggregator]
          ports:
            - {name: api, containerPort: 7410}
          # It passes once its store is migrated and loaded, which gets ten minutes.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: {{ .readinessPath }}, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          # Never /readyz: while the store is away, a restart would lose what it still serves from memory.
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if and $isShared (semverCompare ">=1.30.0-0" $.Capabilities.KubeVersion.Version) }}
          # Time for the Service to stop sending it requests.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          {{- end }}
          {{- end }}
          resources:
            {{- toYaml .resources | nindent 12 }}
          # No subPath, which would keep changes from arriving.
          volumeMounts:
            - {name: files, mountPath: /etc/adsum, readOnly: true}
            {{- if not $isShared }}
            - {name: store, mountPath: /var/lib/adsum}
            {{- end }}
            {{- if $hasScratch }}
            # SQLite spills large sorts here, and a restore keeps what it reads from standard input.
            - {name: scratch, mountPath: /tmp}
            {{- end }}
            {{- if $backups }}
            - {name: backups, mountPath: /backups, readOnly: true}
            {{- end }}
      volumes:
        {{- include "aggregator.filesVolume" $ | trim | nindent 8 }}
        {{- if not $isShared }}
        - name: store
          persistentVolumeClaim: {claimName: {{ .persistence.existingClaim | default (include "aggregator.name" $) | quote }}}
        {{- end }}
        {{- if $hasScratch }}
        - name: scratch
          emptyDir: {}
        {{- end }}
        {{- with $backups }}
        - name: backups
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
{{- end }}
