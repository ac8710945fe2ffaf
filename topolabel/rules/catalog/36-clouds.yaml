# `csp_event: category=..., reason=..., status=...`. No list of their values is public, so only a status that plainly
# says that the event took place can name an origin. A completed preemption leaves its node gone, but any other
# finished notice leaves it working. There are endless ways to deny or doubt a failure, and this one drains a node, so
# its first lookahead refuses any word that is not on its list. The other rules drain nothing, and refuse known denials.

- id: cloud-host-failure
  says: The cloud says that a node's host failed
  signal:
    contains: 'csp_event:'
    pattern: >-
      (?ix) ^(?>.*?csp_event:)
      (?!.*\b(?:category|reason|message|description|details?|summary|resolution|result|note)=(?!
      (?:(?!(?<!\w)\w+=)(?:[ _.,:;'"()/-]|(?<=[a-z])[0-9]+|none[ _-]given|no[ _-]?(?:heartbeat|response|power)|not[ _-]?(?:responding|reachable)|
      without[ _-](?:notice|warning)|health[ _-]?check|failure|failed|fail|fault|error|crashed|crash|
      host|hardware|hw|machine|server|instances?|node|vm|compute|system|infrastructure|health|maintenance|incident|event|
      alert|emergency|underlying|physical|unexpected|unplanned|fatal|critical|(?:un|non[ _-]?)recoverable|uncorrectable|
      unreachable|unresponsive|unhealthy|down|gpu|cpu|memory|ecc|disk|power|supply|board|nic|nvlink|detected|confirmed|
      occurred|terminated|stopped|lost|(?:an?|the|has|is|was|of|on|in|and|due[ _-]to)(?![a-z])))*+
      (?:$|(?<!\w)\w+=(?!false|no\b))))
      (?=.*(?:(?:host|hardware|hw|machine|server|instance|node|vm)[ _-]?(?:fail|fault|error|crash)
      |category=["']?hardware\b.*reason=[^,]*(?:fail|fault|error|crash)))
      (?=.*(?<!previous[ -])(?<!prior[ -])(?<!old[ -])\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
    where:
      status: [active, started, ongoing, in progress, in_progress, in-progress, inprogress, occurred, confirmed,
        open, failed, terminated]
  role: origin
  kind: compute-tray
  cause: hardware
  conditions: [circumstantial]
  spreads: partition
  needs: [csp_event]
  action: 'Drain {node}, and have the cloud replace or repair its host.'
  restsOn: NVIDIA Attribution's observation format
  fires: 'csp_event: category=hardware, reason=host failure, status=active'
  nearMiss: 'csp_event: category=hardware, reason=predicted host failure, status=active'

- id: cloud-preemption
  says: The cloud took a node back
  signal:
    contains: 'csp_event:'
    pattern: >-
      (?ix) ^(?>.*?csp_event:) (?!.*(?:recommend|risk))
      (?!.*\b(?:category|reason)=[^=]*?(?<![a-z])(?:no|none(?![ _-]given)|not(?![ _-]?(?:respon|reach|recover|avail|boot))|
      never|without(?![ _-](?:notice|warning))|false|[a-z]+n't|ruled[ _-]out|unconfirmed|cancell?ed|postponed|averted|drill|simulated)(?![a-z]))
      (?=.*(?:preempt(?!ible|able)|reclaim|spot[ _-]?(?:interrupt|evict|terminat)))
      (?=.*(?<!previous[ -])(?<!prior[ -])(?<!old[ -])\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
    where:
      status: [active, started, ongoing, in progress, in_progress, in-progress, inprogress, occurred, executing,
        complete, completed, done, succeeded, preempted, terminated]
  role: origin
  kind: software
  cause: system_software
  conditions: [circumstantial]
  tag: operators-act
  spreads: partition
  needs: [csp_event]
  action: Drain nothing; no part is at fault.
  restsOn: NVIDIA Attribution's observation format
  fires: 'csp_event: category=preemption, reason=capacity reclaimed, status=completed'
  nearMiss: 'csp_event: category=preemption, reason=capacity reclaimed, status=cancelled'

- id: cloud-maintenance
  says: The cloud took a node for maintenance
  signal:
    contains: 'csp_event:'
    pattern: >-
      (?ix) ^(?>.*?csp_event:) (?!.*(?:migrat|predict|risk))
      (?!.*\b(?:category|reason)=[^=]*?(?<![a-z])(?:no|none(?![ _-]given)|not(?![ _-]?(?:respon|reach|recover|avail|boot))|
      never|without(?![ _-](?:notice|warning))|false|[a-z]+n't|ruled[ _-]out|unconfirmed|cancell?ed|postponed|averted|drill|simulated)(?![a-z]))
      (?=.*(?:maintenance|reboot|redeploy))
      (?=.*(?<!previous[ -])(?<!prior[ -])(?<!old[ -])\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
    where:
      status: [active, started, ongoing, in progress, in_progress, in-progress, inprogress, occurred, executing,
        preempted, terminated]
  role: origin
  kind: software
  cause: system_software
  conditions: [circumstantial]
  tag: operators-act
  spreads: partition
  needs: [csp_event]
  action: Drain nothing; no part is at fault.
  restsOn: NVIDIA Attribution's observation format
  fires: 'csp_event: category=maintenance, reason=firmware update, status=in_progress'
  nearMiss: 'csp_event: category=maintenance, reason=firmware update, status=scheduled'

- id: cloud-all-clear
  says: The cloud says that a node's host did not fail
  signal:
    contains: 'csp_event:'
    pattern: >-
      (?ix) ^(?>.*?csp_event:)
      (?=.*(?:(?<![a-z])no[ _-]?(?:(?:host|hardware|hw)[ _-]?)?(?:fail|fault|error)|false[ _-]?(?:alarm|positive)))
      (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
  role: noise
  lead: true
  tag: all-clear
  spreads: none
  needs: [csp_event]
  action: Drain nothing on the cloud's word.
  restsOn: NVIDIA Attribution's observation format
  fires: 'csp_event: category=hardware, reason=no hardware failure found, status=completed'
  nearMiss: 'csp_event: category=hardware, reason=host failure, status=completed'

- id: cloud-notice
  says: The cloud sent a notice that does not say that a node was lost
  signal:
    contains: 'csp_event:'
    pattern: '^(?>.*?csp_event:)(?=.*\bcategory=)(?:.*\b(?:node|host|hostname)=["'']?(?P<node>\w[\w.-]*))?'
  role: noise
  lead: true
  spreads: none
  needs: [csp_event]
  action: 'Ask the cloud what became of {node}.'
  restsOn: NVIDIA Attribution's observation format
  fires: 'csp_event: category=maintenance, reason=firmware update, status=scheduled'
  nearMiss: 'csp_event: category=maintenance, reason=firmware update, status=in_progress'
