image:
  # Build deploy/Dockerfile, push it to your registry, and name it here.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs each trace to reach a single replica: set config.kafka.brokers, or loadBalanced.
# Also set config.ledger.url, or each has a history, conversations and a model's budget of its own.
replicas: 1
# The Collector's load-balancing exporter routes by trace id to the Service whose name ends in -replicas.
loadBalanced: false

# The config file. The image sets the addresses and the data folder. Write secrets as ${env:NAME}.
config: {}
#  export:
#    destinations: [grpc://jaeger:4317]
#  scoring:
#    names: {user_rating: {range: [1, 5]}}
#  llm: {model: openai/gpt-4o-mini, cost_per_day: 5}

extraEnvs: []
extraEnvsFrom: []
extraVolumes: []
extraVolumeMounts: []

# Holds the spool with its outbox (config.spool.max_size), the ledger with each service's history and conversations
# (config.ledger.max_size), the dead-letter files, and any sentence model. An upgrade may need the spool's size again.
storage:
  size: 10Gi
  className: ""

# A CPU limit sets the number of workers, which is two or three. For more, set config.diagnosis.workers and add memory.
resources:
  requests: {cpu: "1", memory: 512Mi}
  limits: {memory: 2Gi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator, and the labels that it selects by.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
