# `csp_event: category=..., reason=..., status=...`. No list of their values is public, so only a status that plainly
# says that the event took place can name an origin. The second lookahead of each pattern refuses a notice whose
# words deny the event. A completed preemption leaves its node gone, but any other finished notice leaves it working.

- id: cloud-host-failure
  says: The cloud says that a node's host failed
  signal:
    contains: 'csp_event:'
    pattern: >-
      (?ix) ^(?>.*?csp_event:) (?!.*(?:predict|risk|imminent|impending|retire|no[ _-]?(?:fail|fault|error)))
      (?!.*\b(?:category|reason)=[^=]*?(?<![a-z])(?:no|none(?![ _-]given)|not(?![ _-]?(?:respon|reach|recover|avail|boot))|
      never|without(?![ _-](?:notice|warning))|false|[a-z]+n't|ruled[ _-]out|unconfirmed|cancell?ed|postponed|averted|drill|simulated|
      non(?![ _-]?recover)|suspected|possible|potential|expected|scheduled|planned|resolved|cleared|repaired|fixed|recovered)(?![a-z]))
      (?=.*(?:(?:host|hardware|hw|machine|server|instance|node|vm)[ _-]?(?:fail|fault|error|crash)
      |category=["']?hardware\b.*reason=[^,]*(?:fail|fault|error|crash)))
      (?=.*\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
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
      (?=.*\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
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
      (?=.*\bstatus=["']?(?P<status>[\w -]*\w)) (?:.*\b(?:node|host|hostname)=["']?(?P<node>\w[\w.-]*))?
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
