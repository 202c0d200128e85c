"""Redis and Valkey: chat histories, and any other keys that a pattern ties to a person.

The search reads each value whole into memory. Binary values, and module types other than JSON, can be erased but not
searched. An account that is limited to some keys, a replica given as the address, and a cluster that is moving keys
all answer `unknown`. The replication backlog in the server's memory is not reached.
"""
