from tests.sources.worlds import redis


class World(redis.World):
    program = "valkey"
