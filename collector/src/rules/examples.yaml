# For the tests: made-up objects of each shipped kind, cut down to what matters, by the state that each must have.
Beat.beat.k8s.elastic.co:
  ready: {status: {health: green, elasticsearchAssociationStatus: Established}}
  failed: {status: {health: green, elasticsearchAssociationStatus: Failed}}
  notReady: {status: {health: red}}
Canary.flagger.app:
  ready: {status: {phase: Succeeded}}
  failed: {status: {phase: Failed, failedChecks: 5}}
  paused: {status: {phase: WaitingPromotion}}
CephCluster.ceph.rook.io:
  ready: {status: {phase: Ready, state: Created, ceph: {health: HEALTH_OK}}}
  degraded: {status: {phase: Ready, state: Created, ceph: {health: HEALTH_WARN}}}
  deploying:
    status:
      phase: Ready
      ceph: {health: HEALTH_OK}
      conditions: [{type: Progressing, status: "True", reason: ClusterProgressing}]
ClickHouseInstallation.clickhouse.altinity.com:
  ready: {spec: {stop: "no"}, status: {status: Completed}}
  suspended: {spec: {stop: "yes"}, status: {status: Completed}}
  failed: {status: {status: Aborted}}
CloneSet.apps.kruise.io:
  ready: {spec: {replicas: 3}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 3, updatedReadyReplicas: 3}}
  deploying: {spec: {replicas: 3}, status: {replicas: 4, readyReplicas: 4, updatedReplicas: 3, updatedReadyReplicas: 3}}
  paused:
    spec: {replicas: 3, updateStrategy: {partition: 2}}
    status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1, updatedReadyReplicas: 1, expectedUpdatedReplicas: 1}
Cluster.postgresql.cnpg.io:
  ready: {spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 3}}
  deploying: {spec: {instances: 3}, status: {phase: Cluster in healthy state, readyInstances: 2}}
  degraded:
    spec: {instances: 3}
    status:
      phase: Cluster in healthy state
      readyInstances: 3
      conditions: [{type: ContinuousArchiving, status: "False"}]
CronWorkflow.argoproj.io:
  ready: {status: {phase: Active, active: [{name: nightly-1}]}}
  idle: {status: {phase: Active, active: []}}
  failed: {status: {active: [{name: nightly-1}], conditions: [{type: SubmissionError, status: "True"}]}}
DaemonSet.apps.kruise.io:
  ready: {status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}}
  deploying: {status: {desiredNumberScheduled: 3, updatedNumberScheduled: 1, numberAvailable: 3}}
  notReady: {status: {desiredNumberScheduled: 3, updatedNumberScheduled: 3}}
DeploymentConfig.apps.openshift.io:
  ready:
    spec: {replicas: 2}
    status:
      availableReplicas: 2
      conditions:
        - {type: Available, status: "True"}
        - {type: Progressing, status: "True", reason: NewReplicationControllerAvailable}
  failed:
    spec: {replicas: 2}
    status:
      availableReplicas: 2
      conditions:
        - {type: Available, status: "True"}
        - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
Elasticsearch.elasticsearch.k8s.elastic.co:
  ready: {status: {phase: Ready, health: green}}
  degraded: {status: {phase: Ready, health: red}}
  deploying: {status: {phase: ApplyingChanges, health: green}}
FlinkDeployment.flink.apache.org:
  ready:
    spec: {job: {state: running}}
    status: {jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}, reconciliationStatus: {state: DEPLOYED}}
  failed:
    spec: {job: {state: running}}
    status: {jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}, reconciliationStatus: {state: ROLLED_BACK}}
  down: {spec: {job: {state: running}}, status: {jobManagerDeploymentStatus: READY, jobStatus: {state: CANCELED}}}
Grafana.grafana.integreatly.org:
  ready: {status: {stage: complete, stageStatus: success}}
  deploying: {status: {stage: complete, stageStatus: failed}}
  failed: {status: {stage: ingress, stageStatus: failed}}
InferenceService.serving.kserve.io:
  ready: {status: {conditions: [{type: Ready, status: "True"}], modelStatus: {transitionStatus: UpToDate}}}
  failed: {status: {conditions: [{type: Ready, status: "True"}], modelStatus: {transitionStatus: BlockedByFailedLoad}}}
Kafka.kafka.strimzi.io: &strimzi
  ready: {status: {conditions: [{type: Warning, status: "True"}, {type: Ready, status: "True"}]}}
  deploying: {status: {conditions: [{type: NotReady, status: "True", reason: Creating}]}}
  failed: {status: {conditions: [{type: NotReady, status: "True", reason: TimeoutException}]}}
KafkaBridge.kafka.strimzi.io: *strimzi
KafkaConnect.kafka.strimzi.io: *strimzi
Keycloak.k8s.keycloak.org:
  ready: {status: {conditions: [{type: Ready, status: "True"}, {type: HasErrors, status: "False"}]}}
  degraded:
    status: {conditions: [{type: Ready, status: "True"}, {type: HasErrors, status: "True", message: no secret}]}
  deploying: {status: {conditions: [{type: Ready, status: "True"}, {type: RollingUpdate, status: "True"}]}}
Logstash.logstash.k8s.elastic.co:
  ready: {status: {health: green, expectedNodes: 2, availableNodes: 2}}
  notReady: {status: {health: red, expectedNodes: 2, availableNodes: 2}}
  deploying: {status: {expectedNodes: 2, availableNodes: 1}}
MariaDB.k8s.mariadb.com:
  ready: {status: {conditions: [{type: Ready, status: "True", reason: StatefulSetReady}]}}
  paused:
    spec: {updateStrategy: {type: OnDelete}}
    status: {conditions: [{type: Ready, status: "True", reason: PendingUpdate}]}
  failed: {status: {conditions: [{type: Ready, status: "False", reason: Failed, message: no such secret}]}}
OpenTelemetryCollector.opentelemetry.io:
  ready: {status: {scale: {replicas: 2, statusReplicas: 2/2}}}
  deploying: {status: {scale: {replicas: 2, statusReplicas: 1/2}}}
  notReady: {status: {scale: {replicas: 2, statusReplicas: 0/2}}}
PerconaServerMongoDB.psmdb.percona.com: &percona
  ready: {status: {state: ready}}
  suspended: {status: {state: paused}}
  failed: {status: {state: error}}
PerconaXtraDBCluster.pxc.percona.com: *percona
Prometheus.monitoring.coreos.com:
  ready:
    status:
      replicas: 2
      updatedReplicas: 2
      conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]
  deploying:
    status:
      replicas: 2
      updatedReplicas: 1
      conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "True"}]
  failed: {status: {conditions: [{type: Available, status: "True"}, {type: Reconciled, status: "False"}]}}
RabbitmqCluster.rabbitmq.com:
  ready:
    status:
      conditions:
        - {type: AllReplicasReady, status: "True"}
        - {type: ClusterAvailable, status: "True"}
        - {type: ReconcileSuccess, status: "True"}
  failed:
    status:
      conditions:
        - {type: AllReplicasReady, status: "True"}
        - {type: ClusterAvailable, status: "True"}
        - {type: ReconcileSuccess, status: "False", message: shrinking persistent volumes is not supported}
ScaledJob.keda.sh:
  ready: {status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "True"}]}}
  idle: {status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}]}}
  failed: {status: {conditions: [{type: Ready, status: "False", reason: ScaledJobCheckFailed}]}}
SolrCloud.solr.apache.org:
  ready: {spec: {replicas: 3}, status: {replicas: 3, readyReplicas: 3, upToDateNodes: 3}}
  deploying: {spec: {replicas: 3}, status: {replicas: 3, readyReplicas: 3, upToDateNodes: 1}}
SparkApplication.sparkoperator.k8s.io:
  ready: {status: {applicationState: {state: RUNNING}}}
  completed: {status: {applicationState: {state: COMPLETED}}}
  failed: {status: {applicationState: {state: SUBMISSION_FAILED}}}
StatefulSet.apps.kruise.io:
  ready: {spec: {replicas: 3}, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 3}}
  deploying: {spec: {replicas: 3}, status: {replicas: 3, readyReplicas: 2, updatedReplicas: 3}}
  paused:
    spec: {replicas: 3, updateStrategy: {type: OnDelete}}
    status: {replicas: 3, readyReplicas: 3, updatedReplicas: 0}
Tenant.minio.min.io:
  ready: {status: {currentState: Initialized, healthStatus: green}}
  down: {status: {currentState: Initialized, healthStatus: red}}
  failed: {status: {currentState: Different versions across MinIO Pools, healthStatus: green}}
VirtualMachine.kubevirt.io:
  ready: {status: {printableStatus: Running, ready: true}}
  deploying: {status: {printableStatus: Running}}
  suspended: {spec: {runStrategy: Halted}, status: {printableStatus: Stopped}}
  down: {status: {printableStatus: Paused, conditions: [{type: Paused, status: "True", reason: PausedIOError}]}}
postgresql.acid.zalan.do:
  ready: {spec: {numberOfInstances: 2}, status: {PostgresClusterStatus: Running}}
  idle: {spec: {numberOfInstances: 0}, status: {PostgresClusterStatus: Running}}
  failed: {spec: {numberOfInstances: 2}, status: {PostgresClusterStatus: SyncFailed}}
