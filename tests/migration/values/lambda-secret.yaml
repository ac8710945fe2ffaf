global:
  provider:
    name: lambdai
    params: {url: "https://lambda.example"}
  engine: {name: k8s}
  service: {type: LoadBalancer, port: 8080}
config:
  credentialsSecret: lambda-login
  pageSize: 150
ingress:
  enabled: true
  className: internal
