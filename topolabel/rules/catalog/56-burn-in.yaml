# NVCRE Certifications. The collector words each failed node as one line.

- id: burn-in-hardware-failure
  says: A burn-in within a day of the job found a hardware failure
  signal:
    contains: NVCRE failed it (HardwareFailureDetected)
  role: origin
  kind: compute-tray
  cause: hardware
  confidence: medium
  conditions: [unless-explained]
  spreads: partition
  needs: [certification]
  action: 'Drain {node}, repair it, and certify it again.'
  restsOn: The NVIDIA Cluster Readiness Engine's FAQ
  fires: NVCRE failed it (HardwareFailureDetected)
  nearMiss: NVCRE once failed it (HardwareFailureDetected)

- id: burn-in-other-failure
  says: A burn-in failed this node, long ago or without blaming its hardware
  signal:
    contains: [NVCRE failed it, NVCRE once failed it]
  role: noise
  lead: true
  spreads: none
  needs: [certification]
  action: 'Certify {node} again.'
  restsOn: The NVIDIA Cluster Readiness Engine's FAQ
  fires: NVCRE failed it (WorkloadFailed)
  nearMiss: NVCRE failed it (HardwareFailureDetected)
