"""An operator for the Database of crd.yaml. It has two flaws that real ones have.

Once a generation has been ready, it goes on saying so, whatever becomes of the pods. And when the disk is full, which
the label `disk=full` stands for, its message quotes the password.

A pod crashes for good once it has the file /dev/shm/corrupt, which outlives its container.
"""

import json
import ssl
import urllib.request
from datetime import datetime, timezone

import kopf

SERVER = """
trap exit TERM
echo "serving $(cat /www/index.html)"
until [ -e /dev/shm/corrupt ]; do touch /tmp/up; sleep 0.5; done
echo "the data is corrupt"
exit 3
"""


@kopf.on.login()
def login(**arguments):
    return kopf.login_with_kubeconfig(**arguments)


@kopf.on.startup()
def configure(settings, **_):
    settings.posting.enabled = False


def call(method, path, body=None):
    cluster = kopf.login_with_kubeconfig(settings=kopf.OperatorSettings())
    media = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": media}
    request = urllib.request.Request(cluster.server + path, body and json.dumps(body).encode(), headers, method=method)
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cluster.ca_path))
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request, timeout=30) as answer:
        return json.load(answer)


def template(name, spec):
    probe = {"exec": {"command": ["test", "-e", "/tmp/up"]}, "periodSeconds": 1, "timeoutSeconds": 20}
    container = {"name": "db", "image": spec["image"], "command": ["sh", "-c", SERVER], "readinessProbe": probe}
    return {
        "metadata": {"labels": {"database": name}},
        "spec": {"terminationGracePeriodSeconds": 1, "containers": [container]},
    }


def is_ready(pod):
    statuses = pod["status"].get("containerStatuses", [])
    return "deletionTimestamp" not in pod["metadata"] and any(status["ready"] for status in statuses)


def is_current(pod, spec):
    return pod["spec"]["containers"][0]["image"] == spec["image"]


def keep_pods(name, namespace, spec, pods):
    """Makes the pods that are missing, and replaces one that is out of date while all are ready."""
    path = f"/api/v1/namespaces/{namespace}/pods"
    names = {pod["metadata"]["name"] for pod in pods}
    for missing in sorted({f"{name}-{index}" for index in range(spec["instances"])} - names):
        pod = {"apiVersion": "v1", "kind": "Pod", **template(name, spec)}
        pod["metadata"]["name"] = missing
        kopf.adopt(pod)
        call("POST", path, pod)
    outdated = [pod for pod in pods if not is_current(pod, spec)]
    if outdated and sum(map(is_ready, pods)) == spec["instances"]:
        call("DELETE", f"{path}/{outdated[0]['metadata']['name']}")


def keep_stateful_set(name, namespace, spec):
    wanted = {
        "replicas": spec["instances"],
        "selector": {"matchLabels": {"database": name}},
        "template": template(name, spec),
    }
    stateful_set = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": wanted}
    kopf.append_owner_reference(stateful_set)
    call("PATCH", f"/apis/apps/v1/namespaces/{namespace}/statefulsets/{name}?fieldManager=databases", stateful_set)


@kopf.timer("example.com", "v1", "databases", interval=0.5)
def reconcile(name, namespace, meta, labels, spec, status, patch, **_):
    pods = call("GET", f"/api/v1/namespaces/{namespace}/pods?labelSelector=database={name}")["items"]
    if spec.get("statefulSet"):
        keep_stateful_set(name, namespace, spec)
    else:
        keep_pods(name, namespace, spec, pods)

    generation = meta["generation"]
    serving = sum(is_ready(pod) and is_current(pod, spec) for pod in pods)
    if serving < spec["instances"] and status.get("readyGeneration") != generation:
        ready, reason, message = "False", "Reconciling", f"{serving} of {spec['instances']} instances are up to date"
    elif labels.get("disk") == "full":
        ready, reason, message = "False", "DiskFull", f"the volume is full, so admin with {spec['password']} cannot write"
    else:
        ready, reason, message = "True", "Serving", "all instances are serving"

    condition = {"type": "Ready", "status": ready, "reason": reason, "message": message, "observedGeneration": generation}
    last = status.get("conditions", [{}])[0]
    if not condition.items() <= last.items():
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        condition["lastTransitionTime"] = last["lastTransitionTime"] if last.get("status") == ready else now
        patch.status["conditions"] = [condition]
        if ready == "True":
            patch.status["readyGeneration"] = generation
