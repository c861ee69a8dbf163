# The rules that adsum ships for operators' custom resources. For each kind, the first entry that passes decides.
# A status that a normal start also shows is never `failed`: the resource's pods tell when it is a fault.
kinds:
  # Red only means that no pod is ready yet (cloud-on-k8s, pkg/controller/beat/common/health.go).
  - kind: Beat.beat.k8s.elastic.co
    version: spec.version
    partLabels:
      common.k8s.elastic.co/type: beat
      beat.k8s.elastic.co/name: "{name}"
    states:
      - state: failed
        when: {status.elasticsearchAssociationStatus: Failed}
      - state: failed
        when: {status.kibanaAssociationStatus: Failed}
      - state: idle
        when: {spec.deployment.replicas: 0}
      - state: ready
        when: {status.health: green}
      - state: notReady
        when: {status.health: red}
      - state: deploying
        when: {status.health: yellow}
      - state: deploying
        when:
          status.health: {present: false}
        message: no health is reported yet

  # flagger, pkg/apis/flagger/v1beta1/status.go
  - kind: Canary.flagger.app
    states:
      - state: failed
        when: {status.phase: Failed}
        message: &promoted "phase is {status.phase}: {status.conditions[Promoted].message}"
      - state: suspended
        when: {spec.suspend: true}
      - state: paused
        when: {status.phase: [Waiting, WaitingPromotion]}
        message: *promoted
      - state: deploying
        when: {status.phase: [Initializing, Progressing, Promoting, Finalising, Terminating]}
        message: *promoted
      - state: idle
        when: {status.phase: Terminated}
      - state: ready
        when: {status.phase: [Initialized, Succeeded]}

  # The health check sets the phase to Ready in mid-change (rook, pkg/operator/ceph/cluster/cephstatus.go).
  - kind: CephCluster.ceph.rook.io
    version: spec.cephVersion.image
    states:
      - state: failed
        when:
          status.conditions[Progressing].status: "False"
          status.conditions[Progressing].reason: ClusterProgressing
      - state: failed
        when:
          status.conditions[DeletionIsBlocked].status: "True"
      - state: failed
        when: {status.state: Error}
        message: "{status.message}: {status.ceph.details.error.message}"
      - state: degraded
        when: {status.ceph.health: HEALTH_ERR}
      - state: deploying
        when:
          status.conditions[Progressing].status: "True"
          status.conditions[Progressing].reason: ClusterProgressing
      - state: deploying
        when: {status.state: [Creating, Updating, Connecting, Deleting]}
        message: "state is {status.state}: {status.message}"
      - state: degraded
        when:
          status.ceph.health: HEALTH_WARN
          status.ceph.details.OSD_DOWN: {present: true}
        message: "health is HEALTH_WARN: {status.ceph.details.OSD_DOWN.message}"
      - state: degraded
        when:
          status.ceph.health: HEALTH_WARN
          status.ceph.details.MON_DOWN: {present: true}
        message: "health is HEALTH_WARN: {status.ceph.details.MON_DOWN.message}"
      - state: degraded
        when: {status.ceph.health: HEALTH_WARN}
      - state: ready
        when:
          status.phase: [Ready, Connected]
          status.ceph.health: HEALTH_OK
      - state: deploying
        when:
          status.phase: [Ready, Connected]
          status.ceph.health: {present: false}
        message: no health is reported yet

  # clickhouse-operator, pkg/apis/clickhouse.altinity.com/v1/type_status.go
  - kind: ClickHouseInstallation.clickhouse.altinity.com
    states:
      - state: failed
        when: {status.status: [Aborted, Failed]}
        message: "status is {status.status}: {status.error}"
      - state: suspended
        when: {spec.suspend: &clickhouse-yes ["1", "true", "yes", "on", enable, enabled]}
        message: reconciliation is suspended
      - state: deploying
        when: {status.status: [InProgress, Terminating]}
      - state: suspended
        when: {spec.stop: *clickhouse-yes}
        message: it is stopped
      - state: ready
        when: {status.status: Completed}

  # kruise, apis/apps/v1alpha1/cloneset_types.go. A write conflict is retried, so it is no fault.
  - kind: CloneSet.apps.kruise.io
    replicas: spec.replicas
    states:
      - state: failed
        when:
          status.conditions[FailedScale].status: "True"
          status.conditions[FailedScale].message: &no-conflict {not: ["*the object has been modified*"]}
      - state: failed
        when:
          status.conditions[FailedUpdate].status: "True"
          status.conditions[FailedUpdate].message: *no-conflict
      - state: failed
        when:
          status.conditions[Progressing].reason: ProgressDeadlineExceeded
      - &no-replicas
        state: idle
        when: {spec.replicas: 0}
        message: it is scaled to zero
      - state: paused
        when:
          spec.updateStrategy.paused: true
          status.updatedReplicas: {below: status.replicas}
        message: the update is paused
      - &kruise-paused
        state: paused
        when:
          spec.updateStrategy.rollingUpdate.paused: true
          status.updatedReplicas: {below: status.replicas}
        message: the update is paused
      - state: suspended
        when:
          spec.updateStrategy.paused: true
          status.updatedReadyReplicas: {atLeast: spec.replicas}
        message: updates are switched off
      - &kruise-suspended
        state: suspended
        when:
          spec.updateStrategy.rollingUpdate.paused: true
          status.updatedReadyReplicas: {atLeast: spec.replicas}
        message: updates are switched off
      - &kruise-ready
        state: ready
        when:
          status.updatedReadyReplicas: {atLeast: spec.replicas}
          spec.replicas: {atLeast: status.replicas}
      - state: paused
        when:
          status.expectedUpdatedReplicas: {below: spec.replicas}
          status.updatedReadyReplicas: {atLeast: status.expectedUpdatedReplicas}
          status.updatedReplicas: {below: status.replicas}
          status.readyReplicas: {atLeast: spec.replicas}
        message: &partition "a partition holds the update at {status.updatedReplicas} of {spec.replicas} pods"
      - state: paused
        when:
          spec.updateStrategy.partition: {not: ["0", "0%"]}
          status.expectedUpdatedReplicas: {below: 1}
          status.updatedReplicas: {below: status.replicas}
          status.readyReplicas: {atLeast: spec.replicas}
        message: *partition
      - &kruise-deploying
        state: deploying
        when:
          status.replicas: {present: true}
        message: "it has {status.replicas} pods and wants {spec.replicas}, all updated and ready"

  # cloudnative-pg, api/v1/cluster_types.go
  - kind: Cluster.postgresql.cnpg.io
    version: [spec.imageName, status.image]
    replicas: spec.instances
    states:
      - state: failed
        when:
          status.phase: ["Unable to*", "Cluster cannot*", "*unrecoverable*", "*invalid*"]
        message: &cnpg-phase "{status.phase}: {status.phaseReason}"
      - state: suspended
        when:
          status.conditions[cnpg.io/hibernation].status: "True"
      - state: deploying
        when:
          status.conditions[cnpg.io/hibernation].status: "False"
      - state: degraded
        when: {status.phase: Failing over}
        message: *cnpg-phase
      - state: degraded
        when:
          status.phase: [Cluster in healthy state, Waiting for user action]
          status.conditions[ContinuousArchiving].status: "False"
      - state: suspended
        when:
          metadata.annotations[cnpg.io/reconciliationLoop]: disabled
        message: reconciliation is switched off
      - state: paused
        when: {status.phase: Waiting for user action}
        message: *cnpg-phase
      - state: ready
        when:
          status.phase: Cluster in healthy state
          status.readyInstances: {atLeast: spec.instances}
      - state: deploying
        when: {status.phase: Cluster in healthy state}
        message: "fewer than {spec.instances} instances are ready"
      - state: deploying
        when:
          status.phase:
            - Setting up primary
            - Creating a new replica
            - Waiting for the instances to become active
            - Applying configuration
            - Upgrading*
            - Cluster upgrade delayed
            - Online upgrade in progress
            - Switchover in progress
            - Primary instance is being restarted*
            - Promoting to primary cluster
        message: *cnpg-phase
      - &no-phase
        state: deploying
        when:
          status.phase: {present: false}
        message: no phase is reported yet

  # Its status is empty until the first run, and never says how the last run ended.
  - kind: CronWorkflow.argoproj.io
    states:
      - state: failed
        when:
          status.conditions[SpecError].status: "True"
      - state: failed
        when:
          status.conditions[SubmissionError].status: "True"
      - state: suspended
        when: {spec.suspend: true}
      - state: unknown
        when:
          status.phase: {not: [Active, Stopped]}
      - state: ready
        when:
          status.active: {present: true}
      - state: idle
        when: {status.phase: Stopped}
      - state: idle
        when:
          status.active: {present: false}
        message: no workflow is running

  - kind: DaemonSet.apps.kruise.io
    replicas: status.desiredNumberScheduled
    states:
      - state: idle
        when: {status.desiredNumberScheduled: 0}
        message: no node is eligible
      - state: paused
        when:
          spec.updateStrategy.rollingUpdate.paused: true
          status.updatedNumberScheduled: {below: status.currentNumberScheduled}
        message: the update is paused
      - state: suspended
        when:
          spec.updateStrategy.rollingUpdate.paused: true
          status.numberAvailable: {atLeast: status.desiredNumberScheduled}
        message: updates are switched off
      - state: ready
        when:
          status.updatedNumberScheduled: {atLeast: status.desiredNumberScheduled}
          status.numberAvailable: {atLeast: status.desiredNumberScheduled}
      - state: paused
        when:
          spec.updateStrategy.rollingUpdate.partition: {not: ["0", "0%"]}
          status.numberAvailable: {atLeast: status.desiredNumberScheduled}
        message: a partition keeps some nodes on the old version
      - state: paused
        when:
          spec.updateStrategy.rollingUpdate.selector: {present: true}
          status.numberAvailable: {atLeast: status.desiredNumberScheduled}
        message: a selector keeps some nodes on the old version
      - state: paused
        when:
          spec.updateStrategy.type: OnDelete
          status.numberAvailable: {atLeast: status.desiredNumberScheduled}
        message: &on-delete the update waits for old pods to be deleted
      - state: notReady
        when:
          status.desiredNumberScheduled: {atLeast: 1}
          status.updatedNumberScheduled: {atLeast: status.desiredNumberScheduled}
          status.numberAvailable: {below: 1}
        message: "none of its {status.desiredNumberScheduled} pods is available"
      - state: deploying
        when:
          status.desiredNumberScheduled: {present: true}
        message: "not all of its {status.desiredNumberScheduled} pods are updated and available"

  # Its pods belong to ReplicationControllers. Available is False throughout a first rollout.
  - kind: DeploymentConfig.apps.openshift.io
    partLabels:
      deploymentconfig: "{name}"
    states:
      - state: failed
        when:
          status.conditions[ReplicaFailure].status: "True"
      - state: paused
        when:
          status.conditions[Progressing].reason: RolloutCancelled
      - state: failed
        when:
          status.conditions[Progressing].status: "False"
      - *no-replicas
      - state: paused
        when: {spec.paused: true}
      - state: ready
        when:
          status.conditions[Progressing].reason: NewReplicationControllerAvailable
          status.conditions[Available].status: "True"
          status.availableReplicas: {atLeast: spec.replicas}
      - state: notReady
        when:
          status.conditions[Available].status: "False"
          status.replicas: {atLeast: 1}
          status.availableReplicas: {below: 1}
      - state: deploying
        when:
          status.conditions[Progressing].reason: NewReplicationControllerAvailable
        message: "fewer than {spec.replicas} pods are available"
      - state: deploying
        when:
          status.conditions[Progressing].status: ["True", Unknown]
      - state: deploying
        when: {status.latestVersion: 0}
        message: no rollout has been triggered yet

  # cloud-on-k8s, pkg/apis/elasticsearch/v1/status.go. Health stays yellow for a while after each upgrade.
  - kind: Elasticsearch.elasticsearch.k8s.elastic.co
    version: spec.version
    states:
      - state: failed
        when: {status.phase: [Invalid, Stalled]}
        message: &reconciliation "phase is {status.phase}: {status.conditions[ReconciliationComplete].message}"
      - state: degraded
        when: {status.phase: Ready, status.health: red}
        message: health is red, so some primary shards are unassigned
      - state: suspended
        when:
          metadata.annotations[eck.k8s.elastic.co/managed]: "false"
        message: reconciliation is switched off
      - state: deploying
        when: {status.phase: [ApplyingChanges, MigratingData]}
        message: *reconciliation
      - state: deploying
        when: {status.phase: Ready, status.health: yellow}
        message: health is yellow, so some replica shards are unassigned
      - state: ready
        when: {status.phase: Ready, status.health: green}
      - state: unknown
        when: {status.phase: Ready, status.health: unknown}
        message: it cannot read the cluster's health
      - *no-phase

  # flink-kubernetes-operator, api/status/CommonStatus.java. An upgrade finishes or cancels the job first.
  - kind: FlinkDeployment.flink.apache.org
    version: [spec.image, spec.flinkVersion]
    partLabels:
      type: flink-native-kubernetes
      app: "{name}"
    states:
      - state: failed
        when:
          status.reconciliationStatus.state: [ROLLING_BACK, ROLLED_BACK]
        message: "the change is rolled back: {status.error}"
      - state: degraded
        when:
          status.error: {present: true}
          status.jobManagerDeploymentStatus: READY
          status.jobStatus.state: RUNNING
        message: "{status.error}"
      - state: failed
        when:
          status.error: {present: true}
        message: "{status.error}"
      - state: failed
        when:
          status.reconciliationStatus.error: {present: true}
        message: "{status.reconciliationStatus.error}"
      - state: failed
        when: {status.jobManagerDeploymentStatus: ERROR}
      - state: suspended
        when: {spec.job.state: suspended, status.lifecycleState: [SUSPENDED, CREATED]}
        message: the job is suspended
      - state: deploying
        when: {status.reconciliationStatus.state: UPGRADING}
        message: it is being deployed or upgraded
      - state: suspended
        when: {spec.job.state: suspended, status.jobStatus.state: [SUSPENDED, FINISHED, CANCELED]}
        message: the job is suspended
      - state: failed
        when: {status.jobStatus.state: [FAILED, FAILING]}
        message: &flink-job "the job is {status.jobStatus.state}"
      - state: deploying
        when: {status.jobManagerDeploymentStatus: [DEPLOYING, DEPLOYED_NOT_READY]}
      - state: completed
        when: {status.jobStatus.state: FINISHED}
        message: *flink-job
      - state: down
        when: {status.jobStatus.state: CANCELED}
        message: *flink-job
      - state: ready
        when: {status.jobManagerDeploymentStatus: READY, status.jobStatus.state: RUNNING}
      - state: ready
        when:
          status.jobManagerDeploymentStatus: READY
          spec.job: {present: false}
      - state: deploying
        when:
          status.jobStatus.state: [INITIALIZING, CREATED, RECONCILING, RESTARTING, CANCELLING, SUSPENDED]
        message: *flink-job
      - state: deploying
        when:
          status.jobManagerDeploymentStatus: [MISSING, READY]
          status.jobStatus.state: {present: false}
        message: it has not started yet

  # The last stage asks the new pod for its version, and so fails until that pod is up.
  - kind: Grafana.grafana.integreatly.org
    version: [spec.version, status.version]
    states:
      - state: failed
        when:
          status.stageStatus: failed
          status.stage: {not: [complete]}
        message: "stage {status.stage} failed: {status.lastMessage}"
      - state: suspended
        when: {spec.suspend: true}
      - state: ready
        when: {status.stage: complete, status.stageStatus: success}
      - state: deploying
        when: {status.stageStatus: [success, in progress, failed]}
        message: "it is at stage {status.stage}: {status.lastMessage}"

  # kserve, pkg/apis/serving/v1beta1/inference_service_status.go. Ready is False while a model loads.
  - kind: InferenceService.serving.kserve.io
    partLabels:
      serving.kserve.io/inferenceservice: "{name}"
    states:
      - state: suspended
        when:
          status.conditions[Stopped].status: "True"
      - state: failed
        when:
          status.conditions[PredictorConfigurationReady].status: "False"
      - state: failed
        when:
          status.conditions[TransformerConfigurationReady].status: "False"
      - state: failed
        when:
          status.conditions[ExplainerConfigurationReady].status: "False"
      - state: failed
        when: {status.modelStatus.transitionStatus: [BlockedByFailedLoad, InvalidSpec]}
        message: "the model is {status.modelStatus.transitionStatus}: {status.modelStatus.lastFailureInfo.message}"
      - state: failed
        when:
          status.conditions[PredictorReady].status: "False"
          status.conditions[PredictorReady].reason: [ProgressDeadlineExceeded, "*Failed*"]
      - state: deploying
        when:
          status.conditions[Ready].status: ["False", Unknown]
      - state: deploying
        when:
          status.conditions[LatestDeploymentReady].status: ["False", Unknown]
      - state: deploying
        when: {status.modelStatus.transitionStatus: InProgress}
      - state: unknown
        when:
          status.modelStatus.transitionStatus: {not: [UpToDate]}
      - &ready-condition
        state: ready
        when:
          status.conditions[Ready].status: "True"

  # NotReady means that a reconciliation failed, except for Creating (strimzi, KafkaAssemblyOperator.java).
  - kind: Kafka.kafka.strimzi.io
    version: [spec.kafka.version, status.kafkaVersion]
    partLabels:
      strimzi.io/kind: Kafka
      strimzi.io/cluster: "{name}"
    states: &strimzi
      - state: deploying
        when:
          status.conditions[NotReady].status: "True"
          status.conditions[NotReady].reason: Creating
      - state: failed
        when:
          status.conditions[NotReady].status: "True"
      - state: suspended
        when:
          status.conditions[ReconciliationPaused].status: "True"
      - *no-replicas
      - *ready-condition

  - kind: KafkaBridge.kafka.strimzi.io
    version: spec.image
    states: *strimzi

  - kind: KafkaConnect.kafka.strimzi.io
    version: [spec.image, spec.version]
    partLabels:
      strimzi.io/kind: KafkaConnect
      strimzi.io/cluster: "{name}"
    states: *strimzi

  - kind: Keycloak.k8s.keycloak.org
    version: spec.image
    states:
      - state: degraded
        when:
          status.conditions[HasErrors].status: "True"
          status.conditions[HasErrors].message: *no-conflict
          status.conditions[Ready].status: "True"
      - state: deploying
        when:
          status.conditions[HasErrors].status: "True"
          status.conditions[HasErrors].message: "*the object has been modified*"
      - state: failed
        when:
          status.conditions[HasErrors].status: "True"
      - state: idle
        when: {spec.instances: 0}
        message: it is scaled to zero
      - state: deploying
        when:
          status.conditions[RollingUpdate].status: "True"
      - *ready-condition
      - &not-ready-yet
        state: deploying
        when:
          status.conditions[Ready].status: ["False", Unknown]

  # Red only means that no pod is ready yet, or that an association is pending.
  - kind: Logstash.logstash.k8s.elastic.co
    version: spec.version
    states:
      - state: idle
        when: {spec.count: 0}
        message: it is scaled to zero
      - state: ready
        when: {status.health: green}
      - state: notReady
        when: {status.health: red}
      - state: deploying
        when: {status.health: yellow}
      - state: ready
        when:
          status.health: {present: false}
          status.expectedNodes: {atLeast: 1}
          status.availableNodes: {atLeast: status.expectedNodes}
      - state: deploying
        when:
          status.health: {present: false}
        message: no health is reported yet

  # mariadb-operator, pkg/condition/ready.go. Ready is True while an update is pending.
  - kind: MariaDB.k8s.mariadb.com
    version: spec.image
    states:
      - state: failed
        when:
          status.conditions[Ready].status: "False"
          status.conditions[Ready].reason: ["*Failed", "*Error"]
          status.conditions[Ready].message: *no-conflict
      - state: suspended
        when:
          status.conditions[Ready].reason: Suspended
      - *no-replicas
      - state: paused
        when:
          status.conditions[Ready].reason: PendingUpdate
          spec.updateStrategy.type: [OnDelete, Never]
        message: an update is pending, and its strategy leaves that to a person
      - state: deploying
        when:
          status.conditions[Ready].reason: [PendingUpdate, Updating, Initializing]
      - *ready-condition
      - *not-ready-yet
      - &no-ready-condition
        state: deploying
        when:
          status.conditions[Ready].status: {present: false}
        message: no readiness is reported yet

  # opentelemetry-operator, internal/status/collector/collector.go. The status has counts and nothing else.
  - kind: OpenTelemetryCollector.opentelemetry.io
    version: [spec.image, status.image, status.version]
    states:
      - state: suspended
        when: {spec.managementState: unmanaged}
        message: reconciliation is switched off
      - state: idle
        when: {spec.mode: sidecar}
        message: it runs only inside other workloads' pods
      - state: idle
        when: {spec.mode: daemonset, status.scale.statusReplicas: 0/0}
        message: no node is eligible
      - *no-replicas
      - state: ready
        when:
          status.scale.replicas: {atLeast: 1}
          status.scale.statusReplicas: {equals: "{status.scale.replicas}/{status.scale.replicas}"}
      - state: notReady
        when: {status.scale.statusReplicas: "0/*"}
        message: "{status.scale.statusReplicas} pods are ready"
      - state: deploying
        when:
          status.scale.statusReplicas: {present: true}
        message: "{status.scale.statusReplicas} pods are ready"

  - kind: PerconaServerMongoDB.psmdb.percona.com
    version: spec.image
    states: &percona
      - state: failed
        when:
          status.state: error
          status.conditions[error].message: {present: true}
        message: "state is error: {status.conditions[error].message}"
      - state: failed
        when: {status.state: error}
        message: "state is error: {status.message}"
      - state: suspended
        when: {status.state: paused}
      - state: deploying
        when: {status.state: [initializing, stopping]}
      - state: ready
        when: {status.state: ready}

  - kind: PerconaXtraDBCluster.pxc.percona.com
    version: spec.pxc.image
    states: *percona

  # Available is False or Degraded whenever a pod restarts.
  - kind: Prometheus.monitoring.coreos.com
    version: [spec.version, spec.image]
    states:
      - state: failed
        when:
          status.conditions[Reconciled].status: "False"
      - state: degraded
        when:
          spec.paused: true
          status.conditions[Available].status: Degraded
      - state: down
        when:
          spec.paused: true
          status.conditions[Available].reason: NoPodReady
      - state: suspended
        when: {spec.paused: true}
        message: reconciliation is paused
      - *no-replicas
      - state: notReady
        when:
          status.conditions[Available].status: "False"
      - state: deploying
        when:
          status.conditions[Available].status: [Degraded, Unknown]
      - state: deploying
        when:
          status.updatedReplicas: {below: status.replicas}
        message: "{status.updatedReplicas} of {status.replicas} pods are updated"
      - state: ready
        when:
          status.conditions[Available].status: "True"
          status.conditions[Reconciled].status: "True"
      - state: deploying
        when:
          status.conditions[Reconciled].status: Unknown

  # ReconcileSuccess starts as Unknown, so False is always an error.
  - kind: RabbitmqCluster.rabbitmq.com
    version: spec.image
    states:
      - state: deploying
        when:
          status.conditions[ReconcileSuccess].status: "False"
          status.conditions[ReconcileSuccess].message: "*the object has been modified*"
      - state: failed
        when:
          status.conditions[ReconcileSuccess].status: "False"
      - state: suspended
        when:
          metadata.labels[rabbitmq.com/pauseReconciliation]: "true"
        message: reconciliation is paused
      - *no-replicas
      - state: ready
        when:
          status.conditions[AllReplicasReady].status: "True"
          status.conditions[ClusterAvailable].status: "True"
          status.conditions[ReconcileSuccess].status: "True"
      - state: deploying
        when:
          status.conditions[AllReplicasReady].status: ["False", Unknown]
      - state: deploying
        when:
          status.conditions[ClusterAvailable].status: ["False", Unknown]
      - state: deploying
        when:
          status.conditions[ReconcileSuccess].status: Unknown

  # keda, pkg/scaling/executor/scale_jobs.go
  - kind: ScaledJob.keda.sh
    states:
      - state: suspended
        when:
          status.conditions[Ready].reason: ScaledJobPaused
      - state: failed
        when:
          status.conditions[Ready].status: "False"
      - state: degraded
        when:
          status.conditions[Ready].reason: PartialTriggerError
      - state: suspended
        when:
          status.conditions[Paused].status: "True"
      - state: idle
        when:
          status.conditions[Ready].status: "True"
          status.conditions[Active].status: "False"
        message: no trigger is active
      - *ready-condition
      - *not-ready-yet
      - *no-ready-condition

  - kind: SolrCloud.solr.apache.org
    version: [spec.solrImage.tag, status.targetVersion, status.version]
    states:
      - *no-replicas
      - state: ready
        when:
          status.readyReplicas: {atLeast: spec.replicas}
          status.upToDateNodes: {atLeast: spec.replicas}
          spec.replicas: {atLeast: status.replicas}
      - state: paused
        when:
          spec.updateStrategy.method: Manual
          status.readyReplicas: {atLeast: spec.replicas}
          status.upToDateNodes: {below: spec.replicas}
        message: *on-delete
      - state: deploying
        when:
          status.replicas: {present: true}
        message: "{status.readyReplicas} nodes are ready and {status.upToDateNodes} updated, of {spec.replicas} wanted"

  # spark-operator, ApplicationStateType in api/v1beta2
  - kind: SparkApplication.sparkoperator.k8s.io
    version: [spec.image, spec.sparkVersion]
    runs: true
    states:
      - state: failed
        when: {status.applicationState.state: [FAILED, FAILING, SUBMISSION_FAILED]}
        message: "state is {status.applicationState.state}: {status.applicationState.errorMessage}"
      - state: completed
        when: {status.applicationState.state: COMPLETED}
      - state: suspended
        when: {status.applicationState.state: [SUSPENDING, SUSPENDED]}
      - state: ready
        when: {status.applicationState.state: [RUNNING, SUCCEEDING]}
      - state: deploying
        when: {status.applicationState.state: [SUBMITTED, PENDING_RERUN, INVALIDATING, RESUMING]}
      - state: deploying
        when:
          status.applicationState.state: {present: false}
        message: it has not been submitted yet

  - kind: StatefulSet.apps.kruise.io
    replicas: spec.replicas
    states:
      - state: failed
        when:
          status.conditions[FailedCreatePod].status: "True"
          status.conditions[FailedCreatePod].message: {not: ["*already exists*"]}
      - state: failed
        when:
          status.conditions[FailedUpdatePod].status: "True"
          status.conditions[FailedUpdatePod].message: *no-conflict
      - *no-replicas
      - *kruise-paused
      - *kruise-suspended
      - *kruise-ready
      - state: ready
        when:
          status.updatedReplicas: {atLeast: spec.replicas}
          status.readyReplicas: {atLeast: spec.replicas}
          spec.replicas: {atLeast: status.replicas}
      - state: paused
        when:
          spec.updateStrategy.rollingUpdate.partition: {not: ["0"], atLeast: status.currentReplicas}
          status.updatedReplicas: {below: spec.replicas}
          status.readyReplicas: {atLeast: spec.replicas}
        message: *partition
      - state: paused
        when:
          spec.updateStrategy.type: OnDelete
          status.updatedReplicas: {below: spec.replicas}
          status.readyReplicas: {atLeast: spec.replicas}
        message: *on-delete
      - *kruise-deploying

  # minio/operator, pkg/controller/main-controller.go and monitoring.go. A rolling restart turns health yellow.
  - kind: Tenant.minio.min.io
    version: spec.image
    states:
      - state: failed
        when:
          status.currentState:
            - Statefulset not controlled by operator
            - Another MinIO Tenant already exists*
            - "*tenant credentials*"
            - Different versions across MinIO Pools
            - Pool Decommissioning Not Allowed
      - state: deploying
        when: {status.currentState: ["Provisioning *", "Waiting *", "Updating *", "Restarting *"]}
      - state: down
        when: {status.currentState: Initialized, status.healthStatus: red}
        message: &minio-health "health is {status.healthStatus}: {status.healthMessage}"
      - state: deploying
        when: {status.currentState: Initialized, status.healthStatus: yellow}
        message: *minio-health
      - state: unknown
        when:
          status.currentState: Initialized
          status.healthStatus: {not: [green]}
        message: *minio-health
      - state: ready
        when: {status.currentState: Initialized}
      - state: unknown
        when:
          status.currentState: {present: true}
      - state: deploying
        when:
          status.currentState: {present: false}
        message: no state is reported yet

  # kubevirt, VirtualMachinePrintableStatus. A start may be unschedulable while a node or a volume is made.
  - kind: VirtualMachine.kubevirt.io
    partLabels:
      kubevirt.io: virt-launcher
      vm.kubevirt.io/name: "{name}"
    states:
      - state: failed
        when:
          status.conditions[Failure].status: "True"
      - state: failed
        when:
          status.printableStatus:
            - CrashLoopBackOff
            - ErrImagePull
            - ImagePullBackOff
            - ErrorPvcNotFound
            - ErrorDataVolumeNotFound
            - DataVolumeError
      - state: down
        when:
          status.conditions[Paused].status: "True"
          status.conditions[Paused].reason: PausedIOError
      - state: deploying
        when: {status.printableStatus: Stopped, spec.running: true}
        message: it has not started yet
      - state: deploying
        when: {status.printableStatus: Stopped, spec.runStrategy: Always}
        message: it has not started yet
      - state: suspended
        when: {status.printableStatus: [Stopped, Paused]}
      - state: paused
        when:
          status.printableStatus: Running
          status.conditions[RestartRequired].status: "True"
      - state: ready
        when: {status.printableStatus: [Running, Migrating], status.ready: true}
      - state: deploying
        when: {status.printableStatus: [Running, Migrating]}
        message: the guest is not ready
      - state: deploying
        when:
          status.printableStatus: [Provisioning, Starting, Stopping, Terminating, "WaitingFor*", ErrorUnschedulable]
      - state: deploying
        when:
          status.printableStatus: {present: false}
        message: no status is reported yet

  # postgres-operator, pkg/apis/acid.zalan.do/v1/const.go. The labels are the operator's defaults.
  - kind: postgresql.acid.zalan.do
    version: spec.postgresql.version
    partLabels:
      application: spilo
      cluster-name: "{name}"
    states:
      - state: failed
        when: {status.PostgresClusterStatus: [CreateFailed, UpdateFailed, SyncFailed, Invalid]}
      - state: deploying
        when: {status.PostgresClusterStatus: [Creating, Updating]}
      - state: idle
        when: {spec.numberOfInstances: 0}
        message: it is scaled to zero
      - state: ready
        when: {status.PostgresClusterStatus: Running}
      - state: deploying
        when:
          status.PostgresClusterStatus: {present: false}
        message: no status is reported yet
