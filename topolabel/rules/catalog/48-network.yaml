# NCCL, UCX, libfabric and the rendezvous. A rank that waits, or loses its peer, is a victim.

- id: collective-timeout
  says: A rank gave up waiting for the others
  signal:
    contains:
      - Watchdog caught
      - 'Timed out waiting '
      - watchdog got stuck
      - Heartbeat monitor timed out
      - Barrier timed out
      - monitoredBarrier in
    pattern:
      - '(?:Rank (?P<rank>\d+)\] )?Watchdog caught collective operation timeout(?:: WorkNCCL\((?:SeqNum=(?P<sequence>\d+), )?(?:OpType=(?P<operation>\w+))?)?(?:.*ran for (?P<waited>\d{1,12}) milli)?'
      - 'Timed out waiting (?P<waited>\d{1,12})ms for (?:send|recv)'
      - 'watchdog got stuck|Heartbeat monitor timed out|Barrier timed out|failed to pass monitoredBarrier'
  role: victim
  tag: stall
  spreads: none
  needs: [applog]
  action: None.
  restsOn: PyTorch's ProcessGroupNCCL, and gloo
  fires: '[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, Timeout(ms)=600000) ran for 600020 milliseconds'
  nearMiss: '[Rank 3] Process group watchdog thread terminated with exception: CUDA error: unknown'

- id: nccl-port-error
  says: NCCL saw its own InfiniBand port or adapter fail
  signal:
    contains: [Got async, async fatal event, Async event on]
    pattern: '(?:(?P<device>[a-z]\w+)(?::\d+)?:? (?:Got )?async|[Aa]sync)[\w ]{0,30}?event(?: on \w+)? ?:? ?(?:port error|local catastrophic error|device fatal)'
  role: origin
  kind: ib-port
  cause: hardware
  confidence: medium
  conditions: [unless-explained, circumstantial]
  tag: ib-port
  spreads: fabric
  needs: [applog]
  action: 'Drain {node}, and check the cable and the switch port of {device}.'
  restsOn: NCCL's source
  fires: 'NCCL WARN NET/IB : mlx5_1:1 Got async error event: port error'
  nearMiss: 'NCCL WARN NET/IB : mlx5_1:1 Got async event : client reregistration'

- id: nccl-port-back
  says: NCCL saw its port come back
  signal:
    contains: [port active]
    pattern: '(?:(?P<device>[a-z]\w+):\d+ )?Got (?:non-fatal )?async'
  role: noise
  tag: healed
  spreads: none
  needs: [applog]
  action: None.
  restsOn: NCCL's source
  fires: 'NCCL WARN NET/IB : mlx5_1:1 Got async event : port active'
  nearMiss: switch port active

- id: nccl-retries-exhausted
  says: A rank could not reach a peer over InfiniBand
  signal:
    contains:
      - Got completion
      - Transport retry count exceeded
      - RETRY EXCEEDED ERROR
      - nresponsive receiver
      - Unreachable remote
    pattern:
      - 'from peer (?P<peer>[\w.:-]+?)(?:%\w+)?(?:<\d+>)? with (?:status=|error )(?:12\b|\w+\(12\))(?:.{0,400} hca (?P<adapter>\w+))?'
      - 'Got completion with error 12\b|retry count exceeded|RETRY EXCEEDED|nresponsive receiver|Unreachable remote'
  role: victim
  tag: ib-retry
  spreads: none
  needs: [applog]
  action: None.
  restsOn: The sources of NCCL, UCX and libfabric
  fires: 'NCCL WARN NET/IB: Got completion from peer 192.0.2.5<53908> with status=12 opcode=129 len=1 vendor err 129 (Recv) hca mlx5_1'
  nearMiss: 'NET/IB : Got completion from peer 192.0.2.89<38536> with error 5, opcode 48'

- id: rdma-misconfigured
  says: RDMA could not be set up, or was refused access to memory
  signal:
    contains:
      - Call to ibv_
      - Call to wrap_ibv
      - Got completion
      - NET/OFI
      - MPIDI_
      - UCX  ERROR
      - Failed to initialize any NET
      - network IB not found
      - 'NET/IB : No device'
    pattern:
      - 'Call to \w*ibv_(?!get_async)\w+(?:\(\))? failed|WARN Error: network \w+ not found|Failed to initialize any NET|WARN NET/IB : No device'
      - 'with (?:status=|error )(?:\w+\()?(?:1|2|4|9|10)\b'
      - 'WARN.{0,100}NET/OFI (?:Couldn''t|Unable to|Failed to|aws-ofi-nccl initialization failed)'
      - 'MPIDI_(?:OFI|NM)_\w+.{0,80}OFI .{0,60}failed'
      - 'UCX  ERROR (?:ibv_\w+|no active messages transport)'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained]
  restart: unknown
  spreads: none
  needs: [applog]
  action: Check the memlock limit, the GID index, NCCL_IB_HCA, ACS and nvidia-peermem, on the host and in the container.
  restsOn: NCCL's troubleshooting guide
  fires: NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory
  nearMiss: 'NCCL INFO NET/IB : No device found.'

- id: nccl-cannot-connect
  says: NCCL could not open a connection between two nodes
  signal:
    contains:
      - socketStartConnect
      - socketPollConnect
      - 'Connect to '
      - Call to connect
      - no socket interface found
      - No interface found
    pattern: '(?:WARN (?:Net : |Bootstrap : |NET/Socket : )?|^|: )(?:socket(?:Start|Poll)Connect|Connect to \S+<\d+> failed|Call to connect (?:failed|timeout)|no socket interface|No interface found)(?!.{0,200}retrying)'
  role: origin
  kind: software
  cause: system_software
  confidence: medium
  conditions: [unless-explained]
  tag: cannot-connect
  restart: unknown
  spreads: none
  needs: [applog]
  action: Check NCCL_SOCKET_IFNAME, and the routes and firewalls between the nodes.
  restsOn: NCCL's troubleshooting guide
  fires: 'NCCL WARN socketStartConnect: Connect to 192.0.2.5<45763> failed : No route to host'
  nearMiss: NCCL INFO Call to connect returned Connection timed out, retrying

- id: rendezvous-failed
  says: The ranks could not reach their rendezvous
  signal:
    contains:
      - client socket has timed out
      - client socket has failed to connect to any
      - connectFullMesh failed
      - Unable to find address for
      - address already in use
      - Address already in use
      - EADDRINUSE
      - Name or service not known
    pattern: 'client socket has|connectFullMesh|Unable to find address|(?:server socket|DistNetworkError|RuntimeError).{0,300}(?:already in use|EADDRINUSE)|gaierror'
  role: origin
  kind: software
  cause: system_software
  confidence: low
  conditions: [unless-explained]
  tag: cannot-connect
  restart: unknown
  spreads: none
  needs: [applog]
  action: Check that MASTER_ADDR resolves and is reachable from every node, that its port is free, and that its rank started.
  restsOn: PyTorch's source
  fires: 'torch.distributed.DistNetworkError: The client socket has timed out after 600s while trying to connect to (a1, 29500).'
  nearMiss: '[c10d] The client socket has connected to [a1]:29500'

- id: nccl-misuse
  says: The program misused NCCL
  signal:
    contains:
      - Duplicate GPU detected
      - mismatch between collectives
      - collective mismatch
      - 'Message truncated : received'
      - op.preamble.length <= op.nbytes
  role: origin
  kind: application
  cause: application
  conditions: [unless-explained]
  tag: bug
  spreads: none
  needs: [applog]
  action: Drain nothing; check that each rank has its own GPU, and that all call the same collectives.
  restsOn: The sources of NCCL, gloo and PyTorch
  fires: 'NCCL WARN Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000'
  nearMiss: NCCL INFO 4 GPUs detected

- id: nccl-peer-gone
  says: A rank's peer went away
  signal:
    contains:
      - Got completion from peer
      - remote process exited
      - closed by remote peer
      - async fatal event
      - collective timeout
      - detected by watchdog
      - Connection closed by peer
      - ncclRemoteError
      - NCCL communicator was aborted
      - NCCL operations have failed
      - sendBytes failed
      - recvValue failed
      - 'Failed to recv, got 0 bytes'
      - 'failed to recv, got 0 bytes'
      - '"should dump" flag'
      - lost communication with a remote daemon
      - heartbeat timeout
      - stopped sending heartbeats
      - service detected fatal errors
  role: victim
  spreads: none
  needs: [applog]
  action: None.
  restsOn: The sources of NCCL, gloo, PyTorch, Open MPI and JAX
  fires: 'NCCL error: remote process exited or there was a network error'
  nearMiss: NCCL INFO Connected all rings

- id: peer-connection-broken
  says: A rank's connection to a peer or to the store broke, or timed out
  signal:
    contains:
      - Connection reset by peer
      - Broken pipe
      - Socket Timeout
      - DistStoreError
      - DistNetworkError
      - Rendezvous
      - wait timeout after
      - store based barrier
      - DEADLINE_EXCEEDED
      - Connection refused
    pattern: '(?:RuntimeError|gloo|c10d|TCPStore|NCCL WARN|BrokenPipeError|ConnectionResetError).{0,400}(?:Connection reset by peer|Broken pipe|Socket Timeout|wait timeout after|store based barrier|DEADLINE_EXCEEDED|Connection refused)|Dist(?:Store|Network)Error|Rendezvous\w*Error'
  role: victim
  conditions: [job-output]
  spreads: none
  needs: [applog]
  action: None.
  restsOn: PyTorch's source
  fires: 'RuntimeError: Connection reset by peer'
  nearMiss: 'sshd: Connection reset by peer'

- id: nccl-address
  says: NCCL tells which address a node has
  signal:
    contains: [INFO Bootstrap]
    pattern: 'Bootstrap ?: Using [\w.-]+:(?P<address>[\d.]+)<'
  role: noise
  tag: address
  spreads: none
  needs: [applog]
  action: None.
  restsOn: 'NCCL''s source'
  fires: 'a2:7:7 [0] NCCL INFO Bootstrap: Using eth0:192.0.2.5<0>'
  nearMiss: 'a2:7:7 [0] NCCL INFO Bootstrap timings total 0.1'

- id: nccl-rank
  says: NCCL tells which node a rank is on
  signal:
    contains: [' nranks ', ' nRanks ']
    pattern: 'INFO .{0,80}?comm 0x\w+ rank (?P<member>\d{1,7}) n[rR]anks (?P<world>\d{1,7})'
  role: noise
  tag: placement
  spreads: none
  needs: [applog]
  action: None.
  restsOn: NCCL's source
  fires: a2:7:7 [1] NCCL INFO comm 0x55 rank 5 nranks 24 cudaDev 1 busId 901000 - Init COMPLETE
  nearMiss: a2:7:7 [1] NCCL INFO maximum nranks is 24
