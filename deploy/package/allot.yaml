# yaml-language-server: $schema=/usr/share/allot/schemas/config.json
# The server reads this file once ALLOT_FLAGS, in allot.env, has --config /etc/allot/allot.yaml.
queues:
  - name: default
