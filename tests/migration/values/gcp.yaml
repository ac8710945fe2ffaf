global:
  provider:
    name: gcp
    params: {project_id: training-1}
  engine: {name: k8s}
serviceAccount:
  annotations:
    iam.gke.io/gcp-service-account: topology@training-1.iam.gserviceaccount.com
env:
  GOOGLE_APPLICATION_CREDENTIALS: /etc/gcp/account.json
volumes:
  - {name: config, secret: {secretName: gcp-account}}
volumeMounts:
  - {name: config, mountPath: /etc/gcp}
