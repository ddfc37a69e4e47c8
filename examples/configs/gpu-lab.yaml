# A lab that shares a few GPU machines. Preemption is off, so no job is ever stopped for another.

# Small jobs fill one machine before the next, so whole machines stay free for large ones.
placement: pack

# Room that comes free goes to whoever has used least in the last few weeks.
half_life: 7d

# A job that takes down two machines in a row gets no third.
max_losses: 2

# Work that names no queue goes to its owner's, which is made on first use.
mappings:
  - {user: "*", queue: "people.%user"}

queues:
  - name: people
    capacity: 90%
    # The last tenth is kept for interactive work. With just one machine, remove this, or no job can have all of it.
    max: 90%
    max_leaves: 500
    template:
      capacity: 1w
      allow: ["%user"]
      # A longer job must save its work, and use --requeue-at-time.
      max_run: 7d
      # Time to write a checkpoint, for a job that asks with --grace.
      max_grace: 10m

  # allot run --queue interactive --gpu 1 ...
  - name: interactive
    capacity: 10%
    max: 25%
    ordering: fair
    max_allocation: {gpu: 1}
    max_run: 2h
    # One person cannot fill it.
    user_limit_factor: 0.25
