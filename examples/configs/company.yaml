# A company whose teams share one cluster.

# A team may use another's idle share. It is preempted once the other team has waited for 30 seconds.
preemption: {enabled: true, after: 30s, grace: 15s}

groups:
  web: [wen, will]
  ml: [maya, max]
  data: [dana, dev]

# Work goes to its team's queue. Anyone else's goes to guests.
mappings:
  - {group: web, queue: web}
  - {group: ml, queue: ml}
  - {group: data, queue: data}
  - {user: "*", queue: guests}

# Only a team's members may use its queue.
queues:
  - name: web
    capacity: 40%
    allow: ["@web"]
    # Its services are never preempted, so it may not use more than its guarantee.
    preemptible: false
    max: 40%
  - name: ml
    capacity: 30%
    allow: ["@ml"]
  - name: data
    capacity: 20%
    allow: ["@data"]
  - name: guests
    capacity: 10%
    # Guests never use more than a fifth of the cluster.
    max: 20%
