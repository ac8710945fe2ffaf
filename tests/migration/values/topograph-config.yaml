http: {port: 49100, ssl: true}
ssl: {cert: /etc/pki/api.crt, key: /etc/pki/api.key, ca_cert: /etc/pki/ca.crt}
provider: aws
engine: slurm
requestAggregationDelay: 5s
pageSize: 50
credentialsPath: /etc/topograph/aws.yaml
env:
  PATH: /opt/slurm/bin
  HTTPS_PROXY: http://proxy.example:3128
