locations:
  staging: {labels: {env: staging, region: europe}}
  ap-1: {labels: {env: prod, region: asia}}
  ca-1: {labels: {env: prod, region: americas}}
  eu-1: {labels: {env: prod, region: europe}}
  eu-2: {labels: {env: prod, region: europe}}
  sa-1: {labels: {env: prod, region: americas}}
  us-1: {labels: {env: prod, region: americas}}
  us-2: {labels: {env: prod, region: americas}}
  store-101: {labels: {env: stores, region: europe}}
  store-102: {labels: {env: stores, region: americas}}
  store-114: {labels: {env: stores, region: europe}}
  store-131: {labels: {env: stores, region: asia}}
environments:
  staging: env=staging
  prod: env=prod
  stores: env=stores
expect:
  - workloads: [shop/checkout, monitoring/log-agent]
