queues: [{name: default}, {name: ml}]
