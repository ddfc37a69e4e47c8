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
    # One person may use the whole lab. To keep some GPUs free for interactive work, add a max such as {gpu: 30}.
    max_leaves: 500
    template:
      capacity: 1w
      allow: ["%user"]
      # A longer job must save its work, and use --requeue-at-time.
      max_run: 7d
      # Time to write a checkpoint, for a job that asks with --grace.
      max_grace: 10m

  # allot run --queue interactive --gpu 1 ... gets the next GPU that comes free, however many jobs wait.
  - name: interactive
    capacity: 10%
    priority: 1
    ordering: fair
    max_allocation: {gpu: 1}
    max_run: 2h
    # One person cannot fill it.
    user_limit_factor: 0.25
