"""Python threads: both find no session in the cache, and both open one. The twin: `mended`."""

import contextlib
import sys
import threading

guard = threading.Lock() if sys.argv[1:] == ["mended"] else contextlib.nullcontext()
sessions: dict[str, "Session"] = {}


class Session:
    def __init__(self, host: str) -> None:
        self.headers = {name.title(): host for name in ("host", "origin", "referer")}
        self.requests: list[str] = []


def fetch(host: str, page: str) -> None:
    with guard:
        if host not in sessions:
            sessions[host] = Session(host)
        session = sessions[host]
    session.requests.append(page)


threads = [threading.Thread(target=fetch, args=("example.org", page)) for page in ("/a", "/b")]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
assert len(sessions["example.org"].requests) == 2, "a request was lost with its session"
