from tests.sources.worlds import sql


class World(sql.World):
    server = "postgresql"
