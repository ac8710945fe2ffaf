# Any program: how its processes died, its exceptions, and its progress. The catch-alls come last.

- id: process-crashed
  says: A process crashed
  signal:
    contains:
      - egmentation fault
      - SIGSEGV
      - 'exitcode: -'
      - return code = -11
      - Floating point exception
      - Illegal instruction
      - SIGFPE
      - SIGILL
      - Bus error
      - double free or corruption
      - 'free(): invalid'
      - corrupted size vs
      - stack smashing detected
    pattern:
      - 'srun: error: (?P<node>[\w.-]+): tasks? (?P<tasks>[\d,-]+): (?:Segm|Floating|Illegal|Bus)'
      - '(?i)segmentation fault|(?:signal |received |[(:] ?)SIG(?:SEGV|FPE|ILL)\b|(?:exitcode:|return code =) -(?:11|8|4|7)\b|Floating point exception|Illegal instruction|Bus error'
      - 'double free|free\(\): invalid|corrupted size|stack smashing'
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: crash
  spreads: none
  needs: [applog]
  action: Drain nothing; debug the program from its core file.
  restsOn: The sources of Slurm, torchrun, Python and glibc
  fires: 'srun: error: a2: task 5: Segmentation fault (core dumped)'
  nearMiss: 'srun: error: a2: task 5: Terminated'

- id: process-killed
  says: Something killed a process with SIGKILL, most often the kernel for lack of memory
  signal:
    contains:
      - ': Killed'
      - ' Killed  '
      - 'exitcode: -9'
      - return code = -9
      - exit code 137
      - signal SIGKILL
      - signal 9 (Killed)
    pattern:
      - 'srun: error: (?P<node>[\w.-]+): tasks? (?P<tasks>[\d,-]+): (?:Killed|Exited with exit code 137)'
      - 'exitcode: -9\b|return code = -9\b|line \d+: +\d+ Killed|by signal: Killed|with signal SIGKILL|signal 9 \(Killed\)'
  role: follow-on
  conditions: [job-output]
  tag: killed
  spreads: none
  needs: [applog]
  action: 'Look for an OOM kill in the kernel log of {node}.'
  restsOn: The sources of Slurm, torchrun and bash
  fires: 'failed (exitcode: -9) local_rank: 1 (pid: 812) of binary: python3'
  nearMiss: Sending process 812 closing signal SIGTERM

- id: process-died
  says: A launcher saw a process end badly
  signal:
    contains:
      - 'srun: error: '
      - failed (exitcode
      - exits with return code
      - 'Fatal Python error: Aborted'
      - exited on signal
      - non-zero exit code
      - died unexpectedly
    pattern:
      - 'srun: error: (?P<node>[\w.-]+): tasks? (?P<tasks>[\d,-]+): (?:Exited|Aborted)'
      - 'failed \(exitcode|exits with return code|Fatal Python error: Aborted|exited on signal|a non-zero exit code|died unexpectedly'
  role: follow-on
  conditions: [job-output]
  tag: death
  spreads: none
  needs: [applog]
  action: None.
  restsOn: The sources of Slurm, torchrun, DeepSpeed and Open MPI
  fires: 'srun: error: a2: task 5: Exited with exit code 1'
  nearMiss: 'srun: error: a2: task 5: Terminated'

- id: srun-task
  says: srun tells which node a task was on
  signal:
    contains: ['srun: error: ', ' tasks: ']
    pattern:
      - 'srun: error: (?P<node>[\w.-]+): tasks? (?P<tasks>[\d,-]+): '
      - 'on host (?P<node>[\w.-]+), \d+ tasks: \[?(?P<tasks>[\d,-]+)'
  role: noise
  conditions: [job-output]
  tag: placement
  spreads: none
  needs: [applog]
  action: None.
  restsOn: Slurm's source
  fires: 'srun: error: a2: tasks 4-7: Terminated'
  nearMiss: 'srun: error: Unable to allocate resources'

- id: torchrun-rank
  says: torchrun's summary tells which node a rank was on
  signal:
    contains: ['(local_rank: ']
    pattern: 'rank +: (?P<member>\d{1,7}) \(local_rank: (?P<local_rank>\d{1,3})\)'
    above: 'host +: (?P<node>[\w.-]+)\s*\Z'
  role: noise
  conditions: [job-output]
  tag: placement
  spreads: none
  needs: [applog]
  action: None.
  restsOn: PyTorch's source
  fires: '  rank      : 5 (local_rank: 1)'
  nearMiss: 'failed local_rank: 1'

- id: teardown
  says: A launcher or a wrapper passed on a failure that began elsewhere
  signal:
    contains:
      - ChildFailedError
      - SignalException
      - ProcessRaisedException
      - ProcessExitedException
      - KeyboardInterrupt
      - SystemExit
      - CancelledError
      - RayTaskError
      - ActorDiedError
      - RayActorError
      - ActorUnavailableError
      - WorkerCrashedError
      - EngineDeadError
      - Engine core initialization failed
      - Engine process failed to start
      - WorkerProc initialization failed
      - exited unexpectedly
      - BrokenProcessPool
      - CalledProcessError
      - without an active exception
      - DistBackendError
      - NCCL error
      - ncclSystemError
      - ncclInternalError
      - ncclUnhandledCudaError
      - HorovodInternalError
      - EOFError
      - 'signal: Terminated'
      - CheckpointException
      - terminate called recursively
    pattern: '^(?!.{0,300}EOFError: (?:Ran out of input|Compressed file))'
  role: follow-on
  conditions: [job-output]
  tag: echo
  spreads: none
  needs: [applog]
  action: None.
  restsOn: The sources of PyTorch, Ray, vLLM and Python
  fires: 'torch.distributed.elastic.multiprocessing.errors.ChildFailedError:'
  nearMiss: 'KeyError: ''child'''

- id: program-aborted
  says: The program gave up
  signal:
    contains:
      - terminate called after throwing
      - 'what():  '
      - ''' failed.'
      - MPI_ABORT was invoked
      - called MPI_Abort
      - 'forrtl: severe'
      - Fortran runtime error
      - panicked at
      - 'panic: '
      - 'Check failed: '
      - 'Fatal error:'
      - 'Fatal Python error: '
    pattern:
      - 'instance of ''(?P<exception>[^'']+)'''
      - '(?:^|: ) +what\(\):  '
      - 'Assertion [`''].{0,400}'' failed\.|MPI_ABORT was|called MPI_Abort|forrtl: severe|Fortran runtime error|panicked at|(?:^|: )panic: |Check failed: |(?:^|: )Fatal error:|Fatal Python error: '
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: crash
  spreads: none
  needs: [applog]
  action: Drain nothing; debug the program.
  restsOn: The run-time libraries of C++, Fortran, MPI, Rust and Go
  fires: terminate called after throwing an instance of 'std::out_of_range'
  nearMiss: terminate called without an active exception

- id: program-missing
  says: The job's program is not there
  signal:
    contains: [': not found', No such file or directory, unable to find the specified executable, executable file not found]
    pattern: '\b(?:da|ba)?sh: [0-9]+: (?:exec: )?\S+: not found|\benv: \S+: No such file|: (?:line [0-9]+: )(?:exec: )?\S+: (?:No such file|not found)|unable to find the specified executable|executable file not found'
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: exception
  spreads: none
  needs: [applog]
  action: Drain nothing; correct the path, or install the program on every node.
  restsOn: The messages of dash, bash, env, Open MPI and runc
  fires: '/bin/sh: 1: all_reduce_perf: not found'
  nearMiss: 'NCCL INFO Plugin: libnccl-net.so: not found'

- id: command-failed
  says: A command in the job's script could not be run
  signal:
    contains:
      - command not found
      - error while loading shared libraries
      - can't open file
      - ': error: '
      - No module named
      - syntax error near
      - symbol lookup error
      - unbound variable
    pattern: 'command not found|loading shared libraries|python[\d.]*: (?:can''t open file|No module named)|syntax error near|symbol lookup error|line \d+: \S+ unbound variable|: error: (?:unrecognized arguments|the following arguments are required|argument -)'
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: exception
  spreads: none
  needs: [applog]
  action: Drain nothing; correct the job's script or its environment.
  restsOn: The messages of bash, ld.so and Python
  fires: 'train.py: error: unrecognized arguments: --lr2'
  nearMiss: 'slurmstepd: error: unable to set affinity'

- id: logged-exception
  says: The program logged an exception and went on
  signal:
    contains: [Error, Exception]
    pattern: '^.{0,300}?(?:WARN|[Ww]arning|INFO|DEBUG|[Rr]etry|[Ii]gnor).{0,300}?(?:Error|Exception)\b'
  role: noise
  conditions: [job-output]
  spreads: none
  needs: [applog]
  action: None.
  restsOn: Public failure reports
  fires: 'WARNING: ConnectionError: timed out, will try again'
  nearMiss: 'ConnectionError: timed out'

- id: remote-service-failed
  says: The program gave up on a service outside the cluster
  signal:
    contains:
      - Server Error
      - Too Many Requests
      - ReadTimeout
      - ConnectTimeout
      - Max retries exceeded
      - failure in name resolution
      - EndpointConnectionError
    pattern: '(?:^|[\]:)>|] *)(?P<exception>[\w.]{1,120}(?:Error|Timeout|error)): '
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: traceback
  restart: unknown
  spreads: none
  needs: [applog]
  action: Drain nothing; try again when that service answers.
  restsOn: The errors of requests, urllib3 and botocore
  fires: 'requests.exceptions.HTTPError: 503 Server Error: Service Unavailable'
  nearMiss: 'requests.exceptions.HTTPError: 404 Client Error: Not Found'

- id: program-bug
  says: The program raised an exception that no fault of the cluster causes
  signal:
    contains: [Error]
    pattern: '(?:^|[\]:)>|] *)(?P<exception>(?:Key|Value|Type|Attribute|Name|Index|Import|ModuleNotFound|Syntax|Indentation|ZeroDivision|Assertion|NotImplemented|UnboundLocal|Recursion|Overflow)Error)(?::|\s*$)'
  role: origin
  kind: application
  cause: application
  conditions: [unless-explained, job-output]
  tag: bug
  spreads: none
  needs: [applog]
  action: Drain nothing; debug the program.
  restsOn: Python's built-in exceptions
  fires: '[rank2]: KeyError: ''labels'''
  nearMiss: a KeyError is raised for a missing key

- id: program-exception
  says: The program raised an exception
  signal:
    contains: [Error, Exception]
    pattern: '(?:^|[\]:)>|] *)(?P<exception>(?:[\w.]{1,120}Error|[\w.]{0,120}Exception))(?:: |:?\s*$)'
  role: origin
  kind: application
  cause: application
  confidence: medium
  conditions: [unless-explained, job-output]
  tag: traceback
  spreads: none
  needs: [applog]
  action: Drain nothing; debug the program.
  restsOn: Python's tracebacks
  fires: 'RuntimeError: mat1 and mat2 shapes cannot be multiplied'
  nearMiss: 'Mean Squared Error: 0.25'

- id: error-text
  says: A line reads like an error that no rule knows
  signal:
    contains: [ERROR, FATAL, CRITICAL, 'rror:', 'atal:', NCCL WARN, ailed, FAIL, No such file, Permission denied, Abort]
    pattern: '^(?!.{0,300}(?:INFO|DEBUG|Warning|WARNING|Unable to register cu|srun: |slurmstepd|\bfailed: 0|Error: [\d.]+\s*$)).{0,300}?(?:\b(?:ERROR|FATAL|CRITICAL|FAIL(?:ED|URE)?|Abort\w*)\b|\b(?:[Ee]rror|[Ff]atal):|NCCL WARN|\b[Ff]ailed\b|No such file|Permission denied)'
  role: noise
  conditions: [job-output]
  tag: error-text
  spreads: none
  needs: [applog]
  action: None.
  restsOn: Public failure reports
  fires: 'FATAL: the licence server refused the request'
  nearMiss: NCCL INFO Failed to open libibverbs.so

- id: progress
  says: The job made progress
  signal:
    contains: [loss, Loss, step, Step, iter, Iter, Epoch, epoch, it/s, s/it, SamplesPerSec, throughput]
    pattern:
      - '(?i)\b(?<!job )(?:global_|train_)?(?:step|iter|iteration|epoch)\b[ :=#\[]{1,12}\d+(?!.{0,200}(?:checkpoint|Checkpoint))'
      - '(?i)loss\b[''"]?[ :=]{1,4}\d+\.\d|\d/\d+ \[[\d:]+<[^\]]{0,40}(?:it/s|s/it)|SamplesPerSec=|generation throughput: (?!0\.0)'
  role: noise
  conditions: [job-output]
  tag: progress
  spreads: none
  needs: [applog]
  action: None.
  restsOn: The logs of Megatron, TorchTitan, Transformers, Lightning, DeepSpeed and vLLM
  fires: step 91200 loss 2.013
  nearMiss: 'srun: Terminating job step 4242.0'
