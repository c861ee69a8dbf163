# shellcheck shell=bash
# Which version is being judged.

scenes+=(versions scaling)

versions() {
  workload Deployment edited 1 localhost/web:v1
  workload Deployment resized 1 localhost/web:v1
  workload Deployment single 1 localhost/web:v1 '.spec.strategy.rollingUpdate = {maxSurge: 0, maxUnavailable: 1}'
  workload Deployment trio 3 localhost/web:v1
  workload Deployment fixed 1 localhost/web:crash
  workload Deployment overdue 1 localhost/web:v1
  workload Deployment reborn 1 localhost/web:slow 'pod.terminationGracePeriodSeconds = 15'
  settle deployment/{edited,resized,single,trio,overdue,reborn}
  # Set late, because a busy machine may miss it on the first rollout.
  edit deployment/overdue '{"spec": {"progressDeadlineSeconds": 8}}'
  start_recording
  at 3
  tests/cluster stop "$cluster" controllers
  roll deployment/edited localhost/web:v2
  quietly scale deployment/resized --replicas 2
  at 10
  tests/cluster resume "$cluster" controllers
  at 15
  roll deployment/single localhost/web:slow
  roll deployment/trio localhost/web:slow
  roll deployment/fixed localhost/web:slow
  roll deployment/overdue localhost/web:missing
  at 20
  quietly delete deployment/reborn
  workload Deployment reborn 1 localhost/web:slow 'pod.terminationGracePeriodSeconds = 15'
  at 35
  quietly rollout undo deployment/overdue
  at 45
  settle deployment/{edited,resized,single,trio,fixed,overdue,reborn}
}

scaling() {
  workload Deployment bereft 2 localhost/web:slow
  workload Deployment growing 2 localhost/web:v1
  workload Deployment sinking 2 localhost/web:v1
  workload Deployment patient 1 localhost/web:v1 '.spec.minReadySeconds = 10'
  workload StatefulSet patient-set 1 localhost/web:v1 '.spec.minReadySeconds = 10'
  quietly wait statefulset/patient-set --for 'jsonpath={.status.availableReplicas}=1' --timeout 1m
  settle deployment/{bereft,growing,sinking,patient}
  start_recording
  at 3
  roll deployment/growing localhost/web:slow
  roll deployment/sinking localhost/web:crash
  roll deployment/patient localhost/web:v2
  roll statefulset/patient-set localhost/web:v2
  at 5
  quietly delete pod "$(pod_of bereft)" --wait=false
  at 10
  quietly scale deployment/{growing,sinking} --replicas 3
  at 35
  settle deployment/{bereft,growing,patient} statefulset/patient-set
}
