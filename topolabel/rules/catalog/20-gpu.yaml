# Faults of one GPU, on every generation; and the NVSwitches inside an HGX A100 or H100 host.

- id: gpu-off-the-bus
  says: A GPU fell off the bus
  signal:
    xid: 79
  role: origin
  kind: gpu
  cause: hardware
  spreads: partition
  needs: [syslog]
  action: 'Drain {node} and reboot it; if GPU {gpu} is lost again, replace it.'
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 79, pid=0, GPU has fallen off the bus.'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 43, pid=79, Ch 00000008'

- id: gpu-lost
  says: A GPU fell off the bus without an Xid
  signal:
    contains: [fallen off the bus]
    pattern: 'NVRM: (?:GPU (?:at )?(?P<gpu>[0-9a-fA-F:.]+):? )?.*fallen off the bus'
    above: 'The NVIDIA GPU (?P<gpu>[0-9a-fA-F:.]+)'
  role: origin
  kind: gpu
  cause: hardware
  spreads: partition
  needs: [syslog]
  action: 'Drain {node} and reboot it; if GPU {gpu} is lost again, replace it.'
  restsOn: 'NVIDIA''s open GPU kernel modules'
  fires: 'NVRM: GPU 0000:18:00.0: GPU has fallen off the bus.'
  nearMiss: 'healthcheck: no GPU has fallen off the bus'

- id: gpu-memory-error
  says: A GPU had an uncorrectable memory error
  signal:
    xid: [48, 64, 95, 140, 171, 172]
  role: origin
  kind: gpu
  cause: hardware
  spreads: partition
  needs: [syslog]
  action: 'Drain {node} and reset GPU {gpu}; if it recurs, replace it.'
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 48, An uncorrectable double bit error (DBE) has been detected on GPU'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 63, Row Remapper: New row marked for remapping'

- id: gpu-firmware-halt
  says: 'A GPU''s firmware stopped answering'
  signal:
    xid: [62, 119, 120]
  role: origin
  kind: gpu
  cause: hardware
  spreads: partition
  needs: [syslog]
  action: 'Drain {node} and reset GPU {gpu}. The process that the line names is a bystander. If it recurs, check the driver.'
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 119, pid=7, name=nvidia-smi, Timeout after 6s of waiting for RPC response from GPU4 GSP!'
  nearMiss: 'NVRM: Rate limiting GSP RPC error prints for GPU at PCI:0000:9b:00'

- id: hgx-nvlink-error
  says: An NVLink inside the host failed
  signal:
    xid: 74
    where: {echo: false}
  role: origin
  kind: link
  cause: hardware
  confidence: medium
  conditions: [unless-explained]
  spreads: node
  needs: [syslog]
  action: 'Drain {node}, reset GPU {gpu}, and run diagnostics on link {link}.'
  restsOn: 'NVSentinel''s decoding of Xid 74'
  fires: 'NVRM: Xid (PCI:0009:01:00): 74, NVLink: fatal error detected on link 3(0x10000, 0x0)'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 74, NVLink: fatal error detected on link 3(0x2, 0x0)'

- id: gpu-program-fault
  says: A GPU program made an illegal access
  signal:
    xid: [13, 31]
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained]
  spreads: none
  needs: [syslog]
  action: 'Drain nothing; debug the program, for instance under compute-sanitizer.'
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 31, pid=477445, name=python3, channel 0x00000002, intr 00000000.'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 43, pid=35521, Ch 00000008'

- id: gpu-recovery-action
  says: 'The driver changed the GPU''s recovery action'
  signal:
    xid: 154
  role: follow-on
  tag: recovery
  spreads: none
  needs: [syslog]
  action: As the line says.
  restsOn: 'NVIDIA''s open GPU kernel modules'
  fires: 'NVRM: Xid (PCI:0009:01:00): 154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 45, Ch 00000154'

- id: gpu-aftermath
  says: A GPU cleaned up after another event
  signal:
    xid: [43, 45, 63, 74, 94, 144, 146, 147, 148, 149]
  role: follow-on
  spreads: none
  needs: [syslog]
  action: None.
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 45, pid=12542, name=python, channel 0x00000002'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 48, An uncorrectable double bit error'

- id: gpu-other-xid
  says: A GPU logged an Xid whose meaning is unclear
  signal:
    contains: ['NVRM: Xid']
    where: {parsed: true}
  role: noise
  lead: true
  spreads: none
  needs: [syslog]
  action: 'Look the Xid up for GPU {gpu} on {node}.'
  restsOn: 'NVIDIA''s Xid catalog'
  fires: 'NVRM: Xid (PCI:0009:01:00): 109, pid=1, Ch 00000008, errorString CTX SWITCH TIMEOUT'
  nearMiss: 'NVRM: Xid (PCI:0009:01:00): 79, GPU has fallen off the bus.'

- id: nvswitch-fatal
  says: An NVSwitch inside the host had a fatal error
  signal:
    contains: [SXid (, NVSwitch fatal]
    pattern: 'SXid \((?:PCI:)?(?P<switch>[^)]*)\): (?P<sxid>\d+), Fatal(?:, Link (?P<link>\d+))?|NVSwitch fatal error \d+ '
  role: origin
  kind: switch-asic
  cause: hardware
  confidence: medium
  conditions: [unless-explained]
  spreads: node
  needs: [syslog]
  action: 'Drain {node}, reset its GPUs and NVSwitches, and restart Fabric Manager.'
  restsOn: 'NVIDIA''s Fabric Manager guide'
  fires: 'nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM Fault Up'
  nearMiss: 'nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 22013, Non-fatal, Link 44 Minion Link DLREQ interrupt'

- id: nvswitch-non-fatal
  says: An NVSwitch inside the host recovered from an error
  signal:
    contains: [SXid (, NVSwitch non-fatal]
    pattern: '\d+, Non-fatal|NVSwitch non-fatal error \d'
  role: noise
  spreads: none
  needs: [syslog]
  action: None.
  restsOn: 'NVIDIA''s Fabric Manager guide'
  fires: 'nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 22013, Non-fatal, Link 44 Minion Link DLREQ interrupt'
  nearMiss: 'nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 22013, Severity 0 Engine instance 44'
