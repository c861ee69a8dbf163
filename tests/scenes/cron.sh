# shellcheck shell=bash
# CronJobs. Each scene has two scheduled runs, near its 12th and 72nd seconds.

scenes+=(cron cron_runs)

# cron_job NAME SCRIPT [JQ]: runs the script once a minute, with no retry. The filter also has `job`.
cron_job() {
  jq -n --arg name "$1" --arg script "$2" "
    def job: .spec.jobTemplate.spec; def pod: job.template.spec; def app: pod.containers[0];
    {apiVersion: \"batch/v1\", kind: \"CronJob\", metadata: {\$name}, spec: {schedule: \"* * * * *\", jobTemplate: {spec: {
     backoffLimit: 0, template: {spec: {restartPolicy: \"Never\", terminationGracePeriodSeconds: 1,
       containers: [{name: \"app\", image: \"localhost/app:v1\", command: [\"sh\", \"-c\", \$script]}]}}}}}}
    | ${3:-.}" | quietly apply -f -
}
succeeds='sleep 2' fails='sleep 2; exit 1'

start_before_the_minute() {
  until [[ $(date +%S) == 46 ]]; do sleep 0.1; done
  start_recording
}

# What a run's outcome says of its CronJob.
cron() {
  local forgets='.spec += {successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: 0}'
  start_before_the_minute
  cron_job failing "$fails"
  cron_job hanging "$succeeds" '.spec.concurrencyPolicy = "Forbid" | app.envFrom = [{secretRef: {name: "db-url"}}]'
  cron_job mended "$fails"
  cron_job suspended "$succeeds"
  cron_job forgets-success "$succeeds" "$forgets"
  cron_job forgets-failure "$fails" "$forgets"
  cron_job fleeting "$succeeds" 'job.ttlSecondsAfterFinished = 0'
  cron_job rerun 'sleep 2; [ -n "$PASS" ]' 'app.envFrom = [{configMapRef: {name: "switch", optional: true}}]'
  at 40
  cron_job mended "$succeeds"
  edit cronjob/suspended '{"spec": {"suspend": true}}'
  quietly create configmap switch --from-literal PASS=yes
  quietly create job rerun-by-hand --from cronjob/rerun
  at 100
}

# How one run ends.
cron_runs() {
  start_before_the_minute
  cron_job retrying "$fails" 'job.backoffLimit = 1'
  cron_job restarting "$fails" 'job.backoffLimit = 1 | pod.restartPolicy = "OnFailure"'
  cron_job overrunning 'sleep 999' 'job.activeDeadlineSeconds = 10'
  cron_job zoned "$succeeds" '.spec.timeZone = "Asia/Kolkata"'
  cron_job with-sidecar "$succeeds" 'pod.initContainers = [{name: "proxy", image: "localhost/app:v1", restartPolicy: "Always",
    command: ["sh", "-c", "trap \"exit 9\" TERM; sleep 999 & wait"]}]'
  cron_job replaced 'sleep 999' '.spec.concurrencyPolicy = "Replace"'
  cron_job refused "$succeeds" 'pod.serviceAccountName = "nobody"'
  at 115
}
