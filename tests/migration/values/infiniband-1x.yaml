provider:
  name: infiniband-k8s
  params:
    accelerator:
      source: nvidia-smi
      nvidiaSmi: {gpuOperatorNamespace: gpus}
    switchSelector:
      exclude: [storage]
engine:
  name: k8s
  params:
    fabricLabels: [example.com/leaf, example.com/spine]
networkPolicy: {enabled: true}
priorityClassName: platform
