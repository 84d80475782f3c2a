"""As much of wandb's server as its client needs to log, resume and sync a run. On loopback."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # By "entity/project/id": the variables of `upsertBucket`, "history" and "exitcode".
        self.runs = {}
        self.requests = 0
        # The HTTP status with which it refuses a path, or None.
        self.refusal = lambda path: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that is killed leaves in mid-request."""

    def query(self, text, variables):
        entity = variables.get("entity") or "me"
        project = {"name": variables.get("project"), "entity": {"name": entity}}
        path = f"{entity}/{project['name']}/{variables.get('name')}"
        if "upsertBucket" in text:
            run = self.runs.setdefault(path, {"history": [], "exitcode": None})
            run |= {key: value for key, value in variables.items() if value is not None}
            bucket = {"id": path, "name": variables["name"], "project": project}
            bucket |= {
                "displayName": run.get("displayName"),
                "historyLineCount": len(run["history"]),
            }
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "RunResumeStatus" in text:
            return {"model": project | {"bucket": self._stored(path)}}
        if "createRunFiles" in text:
            return {"createRunFiles": {"runID": path, "uploadHeaders": [], "files": []}}
        return {"viewer": {"id": "1", "entity": "me", "username": "me", "flags": "{}"}}

    def stream(self, path, body):
        run = self.runs[path]
        if lines := body.get("files", {}).get("wandb-history.jsonl"):
            first, content = lines["offset"], lines["content"]
            run["history"][first : first + len(content)] = map(json.loads, content)
        if body.get("complete"):
            run["exitcode"] = body["exitcode"]
        return {}

    def _stored(self, path):
        if not (run := self.runs.get(path)):
            return None
        return {
            "id": path,
            "config": run.get("config", "{}"),
            "wandbConfig": '{"t": {}}',
            "summaryMetrics": "{}",
            "historyLineCount": len(run["history"]),
            "historyTail": json.dumps([json.dumps(each) for each in run["history"][-1:]]),
            **{"eventsLineCount": 0, "logLineCount": 0, "eventsTail": "[]", "tags": []},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._answer(lambda: {})

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        is_packed = self.headers["Content-Encoding"] == "gzip"
        body = json.loads(gzip.decompress(content) if is_packed else content)
        if self.path == "/graphql":
            variables = body.get("variables") or {}
            self._answer(lambda: {"data": self.server.query(body["query"], variables)})
        else:
            path = self.path.removeprefix("/files/").removesuffix("/file_stream")
            self._answer(lambda: self.server.stream(path, body))

    def _answer(self, make):
        self.server.requests += 1
        refusal = self.server.refusal(self.path)
        content = b"{}" if refusal else json.dumps(make()).encode()
        self.send_response(refusal or 200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
