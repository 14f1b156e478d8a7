"""A catalog that answers the operator's reads by template, and that a test can change between any two of them."""

import dataclasses

from doris_admin_operator.doris import errors


def on_default(replicas):
    return f"tag.location.default: {replicas}"


@dataclasses.dataclass
class Table:
    name: str
    partitions: tuple[str, ...] = (on_default(3),)
    """The allocation of each."""
    temporary: tuple[str, ...] = ()
    properties: dict[str, str] = dataclasses.field(default_factory=lambda: {"replication_allocation": on_default(3)})
    type: str = "OLAP"

    @property
    def replicas(self):
        shares = (share for allocation in self.partitions + self.temporary for share in allocation.split(","))
        return sum(int(share.rpartition(":")[2]) for share in shares)


def replicated(name, replicas, **fields):
    return Table(name, (on_default(replicas),), properties={"replication_allocation": on_default(replicas)}, **fields)


class Warehouse:
    """Every partition has one tablet."""

    def __init__(self, *tables):
        self.names = {2: "sales"}
        self.tables = {2: dict(enumerate(tables, 100))}
        self.may_read_definitions = True
        self.sent = []
        self._before = {}

    def add_database(self, number, name, *tables):
        self.names[number], self.tables[number] = name, dict(enumerate(tables, number * 1000))

    def drop_database(self, number):
        del self.names[number], self.tables[number]

    def before(self, template, action):
        """Do something once, just before the next such read."""
        self._before[template] = action

    def __call__(self, template, /, *, slow=False, **quoted):
        self.sent.append(template)
        self._before.pop(template, lambda: None)()
        try:
            listed = getattr(self, f"_{template}")(**quoted)
        except KeyError as error:
            raise errors.Refused(f"{error} does not exist") from None
        return [{column: str(cell) for column, cell in row.items()} for row in listed]

    def _show_databases(self):
        return [{"DbId": number, "DbName": name} for number, name in self.names.items()]

    def _show_statistic(self):
        listed = self._show_databases()
        for row in listed:
            tables = self.tables[row["DbId"]].values()
            partitions = sum(len(table.partitions + table.temporary) for table in tables)
            row |= {"TableNum": len(tables), "PartitionNum": partitions, "TabletNum": partitions}
            row["ReplicaNum"] = sum(table.replicas for table in tables)
        return [*listed, {"DbId": "Total"}]

    def _show_database_tables(self, database_id):
        return [
            {"TableId": number, "TableName": table.name, "Type": table.type}
            | {"PartitionNum": len(table.partitions), "ReplicaCount": table.replicas}
            for number, table in self.tables[int(database_id)].items()
        ]

    def _show_partitions(self, database_id, table_id):
        return [{"ReplicaAllocation": each} for each in self.tables[int(database_id)][int(table_id)].partitions]

    def _show_temporary_partitions(self, database_id, table_id):
        return [
            {"PartitionName": f"t{number}", "ReplicaAllocation": each}
            for number, each in enumerate(self.tables[int(database_id)][int(table_id)].temporary)
        ]

    def _show_create_table(self, table):
        return [{"Create Table": self._definition(table)}]

    def _show_create_view(self, table):
        return [{"Create Materialized View": self._definition(table)}]

    def _definition(self, quoted):
        if not self.may_read_definitions:
            raise errors.MissingPrivilege("command denied to user")
        known = {f"`{self.names[n]}`.`{t.name}`": t for n, tables in self.tables.items() for t in tables.values()}
        properties = ",\n".join(f'"{key}" = "{value}"' for key, value in known[quoted].properties.items())
        return f"CREATE TABLE t (k int)\nDISTRIBUTED BY HASH(`k`) BUCKETS 1\nPROPERTIES (\n{properties}\n);"
