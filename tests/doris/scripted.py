"""A transport that answers from a script, and rows as Doris writes them."""

from doris_admin_operator.doris import errors, metadata
from doris_admin_operator.doris.credentials import Credentials
from doris_admin_operator.doris.transport import Endpoint

FRONTEND = {
    "Name": "fe_1",
    "Host": "a-fe-0.a-fe-internal",
    "EditLogPort": "9010",
    "HttpPort": "8030",
    "QueryPort": "9030",
    "Role": "FOLLOWER",
    "IsMaster": "true",
    "ClusterId": "77",
    "Join": "true",
    "Alive": "true",
    "ReplayedJournalId": "1234",
    "LastStartTime": "2026-01-01 00:00:00",
    "ErrMsg": "",
    "Version": "doris-3.0.3-rc03-43f06a5e26",
    "CurrentConnected": "Yes",
}
BACKEND = {
    "BackendId": "10002",
    "Host": "a-be-0.a-be-internal",
    "HeartbeatPort": "9050",
    "HttpPort": "8040",
    "BrpcPort": "8060",
    "LastStartTime": "2026-01-01 00:00:00",
    "Alive": "true",
    "SystemDecommissioned": "false",
    "TabletNum": "22",
    "DataUsedCapacity": "1.500 GB",
    "AvailCapacity": "75.000 GB",
    "TotalCapacity": "100.000 GB",
    "UsedPct": "25.00 %",
    "MaxDiskUsedPct": "40.50 %",
    "Tag": '{"location" : "hot"}',
    "ErrMsg": "",
    "Version": "doris-3.0.3-rc03-43f06a5e26",
    "Status": '{"lastSuccessReportTabletsTime":"2026-01-01 00:01:00","isShutdown":false}',
    "NodeRole": "mix",
}


def without(row, *columns):
    return {column: value for column, value in row.items() if column not in columns}


class Turns(list):
    """Answers given one after another. The last one repeats."""


class ScriptedTransport:
    """Answers are rows, an error to raise, or `Turns` of those, by SQL text or HTTP path. "*" answers the rest."""

    def __init__(self, answers):
        self.answers = answers
        self.sent = []
        self.requests = []
        self.pauses = []
        self.logins = 0
        self.open = 0

    def metadata(self, endpoint=None, on_read=None):
        return metadata.Metadata(self, endpoint or Endpoint("fe"), Credentials("operator", "pw"), on_read)

    def connect(self, endpoint, credentials):
        self.logins += 1
        self.open += 1
        return self

    def close(self):
        self.open -= 1

    def query(self, sql, *, slow=False):
        self.sent.append(sql)
        return self._answer(sql)

    def http_get(self, host, port, path, credentials=None, tls=None):
        self.requests.append((port, credentials, tls))
        return self._answer(path)

    def pause(self, seconds):
        self.pauses.append(seconds)

    def _answer(self, question):
        answer = self.answers[question if question in self.answers or "*" not in self.answers else "*"]
        if isinstance(answer, Turns):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if isinstance(answer, errors.DorisError):
            raise answer
        return answer
