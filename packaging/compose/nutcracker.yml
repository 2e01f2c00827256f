# The proxy of the `sharded` profile. A shard's name, not its address, decides which keys it gets.
venn:
  listen: 0.0.0.0:22121
  redis: true
  hash: murmur
  hash_tag: "{}"
  distribution: ketama
  auto_eject_hosts: false
  servers:
    - 10.63.79.31:6379:1 shard-1
    - 10.63.79.32:6379:1 shard-2
    - 10.63.79.33:6379:1 shard-3
