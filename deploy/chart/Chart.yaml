apiVersion: v2
name: topolabel
description: Labels GPU nodes with their NVLink partition and their switches
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
