# What adsum cannot say of itself. It sends the alerts about locations and workloads, so no rule here repeats them.
#
# `critical` means that adsum's own alerts may not be arriving: page for it. `warning` can wait for working hours.
# The rules aggregate `instance` away, so that an aggregator that comes back at another address is still the same one.
groups:
  # For the Prometheus that scrapes the aggregator. Remove this group from any other.
  - name: adsum-aggregator
    rules:
      # One rule for both, so that a pod that is now failing and now missing does not start the wait again. Nor does
      # a moment of health, if it comes and goes and is mostly gone: here and below, that is the expression's last part.
      - alert: AdsumDown
        expr: |
          max by (job) (up{job="adsum"}) == 0 or absent(up{job="adsum"})
          or avg_over_time(max by (job) (up{job="adsum"})[10m:15s]) < 0.5 and changes(max by (job) (up{job="adsum"})[10m:15s]) >= 3
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The adsum aggregator cannot be scraped
          description: >-
            While it is down, it sends no alert about any location or workload. See that it runs, and read its log. If it
            does run, Prometheus's page of targets has the error, such as a revoked token, or lacks the job adsum.

      - alert: AdsumMetricsLimited
        expr: max by (job) (up{job="adsum"}) == 1 unless on (job) adsum_build_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus cannot see the adsum aggregator's own metrics
          description: >-
            Most of these rules cannot fire without them. Scrape with a reader token that is limited to no location or namespace.

      - record: job:adsum_restarts:changes30m
        expr: changes(max by (job) (adsum_start_time_seconds)[30m:15s])

      # An upgrade restarts each of several aggregators once.
      - alert: AdsumRestarting
        expr: job:adsum_restarts:changes30m >= 3 unless job:adsum_restarts:changes30m < max by (job) (adsum_aggregators) + 2
        labels: {severity: critical}
        annotations:
          summary: The adsum aggregator keeps restarting
          description: >-
            It restarted {{ $value }} times in 30 minutes, and each start delays its alerts. Read the end of the last run's
            log, and see whether it ran out of memory or failed a probe while loading its store.

      - alert: AdsumStoreUnwritable
        expr: |
          min by (job) (adsum_store_writable) == 0
          or avg_over_time(min by (job) (adsum_store_writable)[10m:15s]) < 0.5 and changes(min by (job) (adsum_store_writable)[10m:15s]) >= 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The adsum aggregator's store takes no writes
          description: >-
            No report is accepted and no new alert is sent. The log has the error. Free space on the store's disk, or
            make it writable again; with --database-url, see that PostgreSQL runs and can be reached.

      # An unwritable store stops the judging too, and has its own alert.
      - alert: AdsumAlertsNotJudged
        expr: max by (job) (adsum_alerts_judged_age_seconds) > 60 unless on (job) adsum_store_writable == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The adsum aggregator is not judging alerts
          description: >-
            It last did so {{ $value | humanizeDuration }} ago, and no alert fires or resolves meanwhile. Look for a stalled
            disk or a starved processor. If there is neither, keep the log and restart it.

      - alert: AdsumReceiverFailing
        expr: count by (job, receiver) (adsum_receiver_up == 0 or adsum_receiver_oldest_seconds > 300)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: adsum's alerts are not reaching {{ $labels.receiver }}
          description: >-
            Requests to it fail, or deliveries have waited for over 5 minutes. The aggregator's log has the error. Check the
            receiver's URL and the path to it. Deliveries are retried for 3 days.

      # The second half is for a series whose first sample already counts a drop, which `increase` does not see.
      - alert: AdsumDeliveriesDropped
        expr: |
          sum by (job, receiver) (
              increase(adsum_deliveries_total{outcome="dropped"}[1h]) > 0
            or
              adsum_deliveries_total{outcome="dropped"} > 0 unless last_over_time(adsum_deliveries_total{outcome="dropped"}[1h] offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: adsum gave up on deliveries to {{ $labels.receiver }}
          description: >-
            They waited for 3 days, or over 10,000 were waiting, and they will not be sent. Repair or remove the receiver,
            and compare what it shows with the alerts that adsum has firing.

      - alert: AdsumFleetFileRefused
        expr: max by (job) (adsum_fleet_file_refused) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregator refused its fleet file
          description: The last good one stays in force. `adsum locations` gives the line at fault; correct it.

      - alert: AdsumFileRefused
        expr: max by (job, flag) (adsum_file_refused) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregator refused the changed file of --{{ $labels.flag }}
          description: The last good one stays in force, but a restart would fail. Its log says what is wrong; correct it.

      - alert: AdsumCertificateExpiring
        expr: min by (job) (adsum_certificate_expiry_time_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregator's certificate has under 7 days left
          description: Once it has expired, no collector can connect. Write a new one into its files, which needs no restart.

      - alert: AdsumAggregatorsDiffer
        expr: max by (job) (adsum_aggregators_differ) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregators that share a database have different flags
          description: >-
            They disagree on thresholds, alert rules, receivers or the fleet file, so what is shown and sent depends on which one does it.
            Finish the rollout that changed them, or give all the same flags.

      - alert: AdsumWriterBacklog
        expr: max by (job) (avg_over_time(adsum_writer_queue[5m])) > 256 unless on (job) adsum_store_writable == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregator's writer is falling behind
          description: >-
            {{ $value | printf "%.0f" }} decisions wait on average, of at most 1024, so records lag. If commits are slow, give
            the store a faster disk. Otherwise give the aggregator more processor time.

      - alert: AdsumCommitsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(adsum_commit_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The adsum aggregator's commits are slow
          description: >-
            One in a hundred takes {{ $value | humanizeDuration }} or more, and every change waits for its commit. Check the
            latency of the store's disk, what else uses it, and the round trip to any PostgreSQL.

      - alert: AdsumStreamsSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(adsum_stream_delay_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: adsum's streams are late
          description: >-
            One change in a hundred takes {{ $value | humanizeDuration }} or more from its commit to a stream. Check the
            aggregator's processor time, and look for a client of /v1/watch that reads slowly.

      # The counter outlives restarts, and goes back only with a restored store, which `increase` would take for a leap.
      - record: location:adsum_location_connections:delta30m
        expr: round(delta(max by (job, location) (adsum_location_connections_total)[30m:1m]))

      # One alert however many flap. It leaves out locations that are not live, which are adsum's to report. A restart
      # adds one link everywhere: two cannot reach the threshold, and three are AdsumRestarting.
      - alert: AdsumLinksFlapping
        expr: |
          count by (job) (
            location:adsum_location_connections:delta30m >= 6
            unless max by (job, location) (max_over_time(adsum_location_live[3m])) == 0
          )
          unless job:adsum_restarts:changes30m >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Links to the adsum aggregator keep breaking
          description: >-
            Locations with 6 or more links in 30 minutes: {{ $value }}. The most:
            {{- range query "sort_desc(topk(5, location:adsum_location_connections:delta30m >= 6))" }} {{ .Labels.location }} ({{ .Value }}){{ end }}.
            If they are many, look for a proxy before the aggregator that closes websockets. If few, read their collectors' logs.

  # For a Prometheus inside a cluster, which tells that cluster's owner.
  - name: adsum-collector
    rules:
      # A standby reads 0, so take the location's best. A Prometheus that scrapes the aggregator stays quiet: there, this is
      # either AdsumDown or adsum's own alert for a silent location.
      - alert: AdsumCollectorDisconnected
        expr: |
          (
            max by (location) (adsum_collector_connected) == 0
            or avg_over_time(max by (location) (adsum_collector_connected)[15m:15s]) < 0.5
            and changes(max by (location) (adsum_collector_connected)[15m:15s]) >= 3
          )
          unless on () up{job="adsum"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The adsum collector of {{ $labels.location }} cannot reach the aggregator
          description: >-
            Its log says why. Check its token, the aggregator's address and certificate, and the way out of the cluster. It
            keeps trying, and needs no restart.

      - alert: AdsumCollectorBacklog
        expr: |
          max by (location) (adsum_collector_outbox_queue > 0 and adsum_collector_connected == 1)
          unless on () adsum_store_writable == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The adsum collector of {{ $labels.location }} is not draining its outbox
          description: >-
            It is connected, and {{ $value }} workloads wait to be reported. Check the link's bandwidth, and whether the
            aggregator's commits are slow.
