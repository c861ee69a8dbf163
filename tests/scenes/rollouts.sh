# shellcheck shell=bash
# The life of one workload.

scenes+=(rollout_and_rollback crash_and_rollback ready_then_crash bad_image scale_to_zero_and_suspend pause
  stateful_set daemon_set)

rollout_and_rollback() {
  given Deployment 2
  roll deployment/web localhost/web:v2 && settle deployment/web
  quietly rollout undo deployment/web && settle deployment/web
}

crash_and_rollback() {
  given Deployment 2
  roll deployment/web localhost/web:crash && sleep 25
  quietly rollout undo deployment/web && settle deployment/web
}

ready_then_crash() {
  given Deployment 1
  roll deployment/web localhost/web:flaky && sleep 45
}

bad_image() {
  given Deployment 1
  roll deployment/web localhost/web:missing && sleep 20
}

scale_to_zero_and_suspend() {
  given Deployment 1
  quietly scale deployment/web --replicas 3 && settle deployment/web
  quietly scale deployment/web --replicas 0 && sleep 4
  quietly annotate deployment/web adsum/suspend=true && sleep 2
  quietly scale deployment/web --replicas 1 && settle deployment/web
  quietly delete deployment/web && sleep 3
}

pause() {
  given Deployment 1
  quietly rollout pause deployment/web && sleep 2
  roll deployment/web localhost/web:v2 && sleep 2
  quietly rollout resume deployment/web && settle deployment/web
}

stateful_set() {
  given StatefulSet 2 '.spec.updateStrategy.rollingUpdate.partition = 1'
  roll statefulset/web localhost/web:v2 && settle statefulset/web
  quietly patch statefulset/web -p '{"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}}' && settle statefulset/web
  quietly scale statefulset/web --replicas 3 && settle statefulset/web
  roll statefulset/web localhost/web:crash && sleep 8
}

daemon_set() {
  given DaemonSet null
  roll daemonset/web localhost/web:v2 && settle daemonset/web
  quietly patch daemonset/web -p '{"spec": {"template": {"spec": {"nodeSelector": {"gpu": "yes"}}}}}' && sleep 5
}
