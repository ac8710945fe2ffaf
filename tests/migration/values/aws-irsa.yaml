USER-SUPPLIED VALUES:
engine:
  name: k8s
  params:
    nodeSelector:
      pool: training
env:
  AWS_STS_REGIONAL_ENDPOINTS: regional
  KUBE_QPS: "40"
image:
  repository: mirror.example/topograph
  tag: v1.0.0
nodeObserver:
  topograph:
    trigger:
      nodeSelector:
        pool: training
nodeSelector:
  pool: system
provider:
  name: aws
  params:
    trimTiers: 1
serviceAccount:
  name: topograph
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/read-topology
