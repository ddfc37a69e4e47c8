# A lab that shares a few GPU machines.

# Small jobs fill one machine before the next, so whole machines stay free for large ones.
placement: pack

# Everyone gets a queue of their own on first use, with no list of people to keep.
mappings:
  - {user: "*", queue: "people.%user"}

queues:
  - name: people
    # One person may use the whole lab. Room that comes free goes to whoever has least.
    template:
      capacity: 1w
      # A forgotten job is stopped after a day, and has failed.
      max_run: 24h
