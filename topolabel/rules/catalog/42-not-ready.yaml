# A node that was not ready for the job. Its hardware is not suspect.

- id: driver-mismatch
  says: A node's driver and libraries differ
  signal:
    contains:
      - library version mismatch
      - 'NVRM: API mismatch'
      - unsupported display driver / cuda driver
      - SYSTEM_DRIVER_MISMATCH
      - LIB_RM_VERSION_MISMATCH
      - forward compatibility was attempted
  role: origin
  kind: software
  cause: system_software
  conditions: [unless-explained]
  tag: not-ready
  restart: elsewhere
  spreads: node
  needs: [applog]
  action: 'The driver and libraries of {node} differ, as after an upgrade. Reboot it, or reload the driver.'
  restsOn: NVML's and CUDA's error lists
  fires: 'Failed to initialize NVML: Driver/library version mismatch'
  nearMiss: 'NVML library version: 580.65'

- id: driver-too-old
  says: The driver is too old for the program's CUDA
  signal:
    contains:
      - driver version is insufficient
      - driver on your system is too old
      - compiled with an unsupported toolchain
      - 'unsatisfied condition: cuda'
  role: origin
  kind: software
  cause: system_software
  conditions: [unless-explained]
  tag: not-ready
  restart: elsewhere
  spreads: node
  needs: [applog]
  action: 'Upgrade the driver on {node}, or use an image with an older CUDA.'
  restsOn: CUDA's error list
  fires: 'CUDA error: CUDA driver version is insufficient for CUDA runtime version'
  nearMiss: CUDA driver version is 12080

- id: fabric-not-ready
  says: Fabric Manager had not set the GPUs up
  signal:
    contains:
      - system not yet initialized
      - SYSTEM_NOT_READY
      - cudaErrorSystemNotReady
      - Failed to bind NVLink SHARP
      - nvls.cc
    pattern: 'system not yet init|SYSTEM_NOT_READY|SystemNotReady|Failed to bind NVLink SHARP|nvls\.cc:\d+ (?:\(\w+\) )?NCCL WARN Cuda failure (?!2 |''out of mem)'
  role: origin
  kind: software
  cause: system_software
  conditions: [unless-explained]
  tag: not-ready
  restart: elsewhere
  spreads: node
  needs: [applog]
  action: 'Check the fabric state in nvidia-smi -q on {node}. Restart Fabric Manager, and reset the GPUs if that is not enough.'
  restsOn: NVIDIA's Fabric Manager guide
  fires: 'RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized'
  nearMiss: a1:7:7 [0] NCCL INFO transport/nvls.cc:394 -> 1

- id: fabric-manager-down
  says: Fabric Manager stopped or did not start
  signal:
    contains: [nvidia-fabricmanager.service, t match with driver version]
    pattern: 'fabricmanager\.service: (?:Failed with|(?:Main|Control) process exited)|match with driver version'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained, circumstantial]
  tag: not-ready
  spreads: node
  needs: [syslog]
  action: 'Start nvidia-fabricmanager on {node}. Its version must be the driver''s.'
  restsOn: NVIDIA's Fabric Manager guide
  fires: 'systemd[1]: nvidia-fabricmanager.service: Failed with result ''exit-code''.'
  nearMiss: 'systemd[1]: Started nvidia-fabricmanager.service'

- id: gpus-busy
  says: The GPUs were busy or unavailable
  signal:
    contains: [busy or unavailable, DEVICE_UNAVAILABLE, cudaErrorDevicesUnavailable]
    pattern: 'CUDA|cuda'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained]
  tag: not-ready
  restart: elsewhere
  spreads: node
  needs: [applog]
  action: 'Look on {node} for a process left by an earlier job, and for exclusive mode. Check that the ranks do not share a GPU.'
  restsOn: CUDA's error list
  fires: 'RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable'
  nearMiss: the server is busy or unavailable

- id: gpus-missing
  says: The program found no usable GPU or driver
  signal:
    contains:
      - no CUDA-capable device is detected
      - No CUDA GPUs are available
      - Found no NVIDIA driver
      - communicate with the NVIDIA driver
      - CUDA driver initialization failed
      - CUDA unknown error
      - Failed to initialize NVML
      - Driver Not Loaded
      - 'nvidia-container-cli: '
    pattern: '^(?!.{0,300}No CUDA runtime is found)'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained]
  tag: not-ready
  restart: elsewhere
  spreads: node
  needs: [applog]
  action: 'Run nvidia-smi on {node}. If it is well, check that the job asked for GPUs.'
  restsOn: CUDA's and NVML's error lists
  fires: 'RuntimeError: No CUDA GPUs are available'
  nearMiss: 4 CUDA GPUs are available

- id: container-did-not-start
  says: The job's container could not be started
  signal:
    contains: ['pyxis: ', container creation failed, OCI runtime create failed, ErrImagePull, ImagePullBackOff, pull access denied, manifest unknown]
    pattern: 'pyxis: (?:couldn''t start|container start failed|failed to (?:import|create)|child \d+ failed)|creation failed|create failed|ImagePull|pull access denied|manifest unknown'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained]
  restart: unknown
  spreads: none
  needs: [applog]
  action: Read the lines after it, and check the image and the mounts.
  restsOn: The sources of Pyxis, Apptainer and runc, and the messages of Docker and the kubelet
  fires: 'slurmstepd: error: pyxis: container start failed with error code: 1'
  nearMiss: 'pyxis: imported docker image'
