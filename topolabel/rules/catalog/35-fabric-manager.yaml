# UFM's events. The reader finds `node`, `device`, `switch` and `port` itself, through the cables where it has them.

- id: ufm-link-down
  says: UFM saw a host's InfiniBand link go down
  signal:
    contains: [Link went down, Link is down, Link is Down]
    pattern: &names-an-end '\((?:Computer|Switch):|/ (?:Computer|Switch): |\b[0-9a-f]{16}_[0-9]'
  role: origin
  kind: ib-port
  cause: hardware
  conditions: [unless-explained, needs-victims]
  tag: fabric-link-down
  spreads: fabric
  needs: [ufmlog]
  action: 'Drain {node}, and check the cable and the switch port of {device}.'
  restsOn: UFM's SDK, and NVIDIA Attribution's observation format
  fires: 'Link went down: (Computer:a1 mlx5_1) a1b2:1 - (Switch:leaf-a:7) c3d4:7'
  nearMiss: 'ice 0000:17:00.0 eth0: Link is Down'

- id: ufm-link-up
  says: UFM saw a link come back
  signal:
    contains: [Link is up, Link is Up]
    pattern: *names-an-end
  role: noise
  tag: healed
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: UFM's SDK
  fires: 'Link is up: (Computer:a1 mlx5_1) a1b2:1 - (Switch:leaf-a:7) c3d4:7'
  nearMiss: 'igb 0000:01:00.0 eth0: NIC Link is Up 1000 Mbps'

- id: ufm-critical-ber
  says: UFM found a link's bit error rate critical
  signal:
    contains: [Critical BER, '[915]']
    pattern: *names-an-end
  role: noise
  tag: link-errors
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: NVIDIA's InfiniBand Cluster Operation and Maintenance Guide
  fires: '[915] CRITICAL [Hardware] IBPort [default / Computer: a1 / NA / mlx5_1]: Critical BER reported'
  nearMiss: 'step [915] of 1000'

- id: ufm-high-ber
  says: UFM found a link's bit error rate high
  signal:
    contains: [High BER, High Symbol BER, '[916]']
    pattern: *names-an-end
  role: noise
  confidence: medium
  tag: link-errors
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: NVIDIA's InfiniBand Cluster Operation and Maintenance Guide
  fires: '[916] WARNING [Hardware] IBPort [default / Switch: leaf-a / NA / 7]: High BER reported'
  nearMiss: High BER would be reported here

- id: ufm-symbol-errors
  says: UFM counted symbol errors on a link
  signal:
    contains: [Symbol Error, Symbol-Error, Symbol error, SymbolError, Symbol BER]
    pattern: *names-an-end
  role: noise
  confidence: medium
  tag: link-errors
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: UFM's list of supported traps and events
  fires: '[110] WARNING [Hardware] IBPort [default / Switch: leaf-a / NA / 7]: Symbol-Error counter threshold exceeded'
  nearMiss: 'GUID 0xa1 port 7: [SymbolErrorCounter == 12]'

- id: ufm-node-down
  says: UFM lost a node from the fabric
  signal:
    contains: [' is Down']
    pattern: '\) node is Down|/ Computer: .{0,300} is Down'
  role: origin
  kind: compute-tray
  cause: hardware
  confidence: medium
  conditions: [unless-explained, circumstantial, dated]
  tag: fabric-node-down
  spreads: partition
  needs: [ufmlog]
  action: 'Drain {node}, and find why it left the fabric.'
  restsOn: NVIDIA Attribution's observation format
  fires: (a1) node is Down
  nearMiss: the login node is Down

- id: ufm-switch-down
  says: UFM lost a switch
  signal:
    contains: [' is Down']
    pattern: '/ Switch: .{0,300} is Down'
  role: noise
  tag: fabric-switch-down
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: A public report, in which the alarm was sometimes false
  fires: 'CRITICAL [Fabric_Topology] Switch [default(9) / Switch: leaf-a / NA / NA] [dev_id: c3d4]: leaf-a: (system guid: c3d4) is Down'
  nearMiss: the Switch is Down for service on Friday

- id: ufm-switch-up
  says: UFM saw a switch come back
  signal:
    contains: [' is Up']
    pattern: '/ Switch: .{0,300} is Up'
  role: noise
  tag: fabric-switch-up
  spreads: none
  needs: [ufmlog]
  action: None.
  restsOn: The wording of ufm-switch-down
  fires: 'INFO [Fabric_Topology] Switch [default(9) / Switch: leaf-a / NA / NA] [dev_id: c3d4]: leaf-a: (system guid: c3d4) is Up'
  nearMiss: the Switch is Up again

- id: ufm-link-named
  says: UFM named a link without saying what became of it
  signal:
    contains: ['(Computer:']
    pattern: '^[^A-Za-z]{0,12}[0-9TZ :.+-]{0,40}\((?:Computer|Switch):'
  role: noise
  lead: true
  spreads: none
  needs: [ufmlog]
  action: 'Read its whole event about {node}.'
  restsOn: NVIDIA Attribution's observation format
  fires: '(Computer:a1 (a1b2)) a1b2:1 - (Switch:leaf-a:1/1) c3d4:1/1'
  nearMiss: 'Cable detected: (Computer:a1 (a1b2)) a1b2:1 - (Switch:leaf-a:1/1) c3d4:1/1'

- id: ufm-switch-failed
  says: An InfiniBand switch failed
  signal:
    inferred: UFM sees many links of one switch go down at once, or loses the switch as the job's retries run out.
  role: origin
  kind: ib-switch
  cause: hardware
  conditions: [needs-victims]
  tag: fabric-switch-failed
  spreads: fabric
  needs: [ufmlog]
  action: 'Check the switch {switch}. Drain no node.'
  restsOn: Built from UFM's and NCCL's signals
  fires: |
    Link went down: (Computer:a1 mlx5_1) a1:1 - (Switch:leaf-a:1) c3d4:1
    Link went down: (Computer:a2 mlx5_1) a2:1 - (Switch:leaf-a:2) c3d4:2
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)
  nearMiss: |
    Link went down: (Computer:a1 mlx5_1) a1:1 - (Switch:leaf-a:1) c3d4:1
    Link went down: (Computer:b2 mlx5_1) b2:1 - (Switch:leaf-b:2) e5f6:2
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)

- id: ufm-uplink-down
  says: A link between two of the job's switches went down
  signal:
    inferred: UFM sees a link between the job's racks go down as the job's retries run out.
  role: origin
  kind: ib-switch
  cause: hardware
  confidence: medium
  conditions: [unless-explained, needs-victims]
  tag: fabric-uplink-down
  restart: 'yes'
  spreads: fabric
  needs: [ufmlog, topology]
  action: 'Check the cable in {device}. Drain no node.'
  restsOn: Built from UFM's and NCCL's signals
  fires: |
    Link went down: (Switch:leaf-a:33) c3d4:33 - (Switch:spine:1) e5f6:1
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)
  nearMiss: |
    Link went down: (Switch:leaf-z:33) c3d4:33 - (Switch:spine:9) e5f6:9
    b1: NCCL WARN NET/IB: Got completion from peer a1<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv)
