"""ClickHouse's engine (chDB) behind the part of ClickHouse's HTTP interface that tests need.

Each request gets a connection of its own, so requests run at once and share no settings.
Unlike a server, this holds a whole result in memory, has one user, and does not show a
request's query_id in system.processes.
"""

import argparse
import base64
import re
import secrets
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from chdb import _chdb as chdb

# The engine of ClickHouse 25.8 has one connection, and cannot classify SQL.
IS_OLD = not hasattr(chdb, "query_class")

# These URL parameters belong to the interface. Any other one is a setting.
NOT_SETTINGS = {
    "query", "database", "default_format", "query_id", "user", "password",
    "wait_end_of_query", "buffer_size",
}

# The engine's defaults, where they are not a server's.
SERVER_DEFAULTS = {"implicit_select": "0", "allow_introspection_functions": "0"}

# The statuses of ClickHouse's error codes. Any other code has 500.
STATUSES = {
    HTTPStatus.BAD_REQUEST: {6, 25, 26, 27, 36, 38, 41, 53, 62, 72, 117, 167, 168},
    HTTPStatus.UNAUTHORIZED: {194},
    HTTPStatus.FORBIDDEN: {452, 497, 516},
    HTTPStatus.NOT_FOUND: {46, 47, 50, 56, 60, 63, 73, 81, 115},
    HTTPStatus.REQUEST_TIMEOUT: {159},
    HTTPStatus.NOT_IMPLEMENTED: {48},
}

QUOTED = r"`(?:[^`\\]|\\.)*`" + r'|"(?:[^"\\]|\\.)*"'
INSERT = re.compile(
    rf"(?P<target>\s*INSERT\s(?:{QUOTED}|[^`\"])*?)"
    r"(?P<rest>(?:\s(?:SETTINGS|SELECT)\s.*)?\sFORMAT\s+\w+)\s*",
    re.DOTALL | re.IGNORECASE,
)


class Failure(Exception):
    """An exception as ClickHouse words it."""

    def __init__(self, code: int, name: str, message: str) -> None:
        super().__init__(f"Code: {code}. DB::Exception: {message}. ({name})")


def code_of(error: Exception) -> int:
    found = re.match(r"Code: (\d+)\.", str(error))
    return int(found[1]) if found else 1002


def status_of(code: int) -> HTTPStatus:
    for status, codes in STATUSES.items():
        if code in codes:
            return status
    return HTTPStatus.INTERNAL_SERVER_ERROR


def quote(text: str, mark: str = "'") -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def decode(data: bytes) -> str:
    """Keeps bytes that are not UTF-8, which a statement may hold."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Session:
    """One request's connection to the engine."""

    def __init__(self, folder: str) -> None:
        self.connection = chdb.connect(folder)

    def close(self) -> None:
        self.connection.close()

    def run(self, sql: str, result_format: str = "TabSeparated") -> bytes:
        try:
            return self.connection.query(encode(sql), result_format).bytes()
        except UnicodeDecodeError as error:  # the engine's message quotes binary data
            raise RuntimeError(decode(error.object)) from None

    def apply(self, parameters: dict[str, str]) -> None:
        if "database" in parameters:
            self.run("USE " + quote(parameters["database"], "`"))
        settings = [
            f"{quote(name, '`')} = {quote(value)}"
            for name, value in (SERVER_DEFAULTS | parameters).items()
            if name not in NOT_SETTINGS
        ]
        self.run("SET " + ", ".join(settings))

    def is_read_only(self, sql: str) -> bool:
        kind = self.connection.classify_query(encode(sql))["query_class"]
        return kind == chdb.query_class.READ_ONLY

    def count_statements(self, sql: str) -> int:
        return self.connection.classify_query(encode(sql))["statement_count"]

    def statement(self, query: str, path: str, encoding: str) -> str:
        """Joins the URL's query with the body, which is in a file."""
        if insert := INSERT.fullmatch(query):
            source = f" FROM INFILE {quote(path)} COMPRESSION {quote(encoding)}"
            return insert["target"] + source + insert["rest"]
        if encoding == "none":
            with open(path, "rb") as file:
                body = file.read()
        else:
            unpacked = f"file({quote(path)}, RawBLOB, 'body String', {quote(encoding)})"
            body = self.run("SELECT body FROM " + unpacked, "RawBLOB")
        sql = (query + "\n" if query else "") + decode(body)
        if not sql.strip():
            raise Failure(62, "SYNTAX_ERROR", "Empty query")
        if self.count_statements(sql) > 1:
            raise Failure(62, "SYNTAX_ERROR", "Syntax error (Multi-statements are not allowed)")
        return sql


class SharedSession(Session):
    """A turn at the only connection of an old engine."""

    turn = threading.Lock()

    def __init__(self, engine: Session) -> None:
        self.turn.acquire()
        self.connection = engine.connection

    def close(self) -> None:
        self.turn.release()

    def apply(self, parameters: dict[str, str]) -> None:
        super().apply({"database": "default"} | parameters)

    def is_read_only(self, sql: str) -> bool:
        return sql.lstrip().startswith(("SELECT", "EXISTS", "CHECK"))

    def count_statements(self, sql: str) -> int:
        return 1


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", options.port), Request)
        self.options = options
        if IS_OLD:
            # It drops tables only if it has found a database at its start.
            with closing(Session(options.folder)) as first:
                first.run("CREATE DATABASE IF NOT EXISTS unused")
        self.engine = Session(options.folder)  # the engine stops with its last connection
        self.lock = threading.Lock()
        self.query_ids: set[str] = set()
        self.late_failures: list[re.Pattern[str]] = []
        if options.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(options.certificate, options.key)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def new_session(self) -> Session:
        return SharedSession(self.engine) if IS_OLD else Session(self.options.folder)

    @contextmanager
    def running(self, query_id: str) -> Iterator[None]:
        with self.lock:
            if query_id in self.query_ids:
                message = f"Query with id = {query_id} is already running"
                raise Failure(216, "QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING", message)
            self.query_ids.add(query_id)
        try:
            yield
        finally:
            with self.lock:
                self.query_ids.remove(query_id)

    def take_late_failure(self, database: str, sql: str) -> bool:
        with self.lock:
            for pattern in self.late_failures:
                if pattern.search(f"{database}: {sql}"):
                    self.late_failures.remove(pattern)
                    return True
        return False


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def route(self) -> None:
        url = urlsplit(self.path)
        self.parameters = dict(parse_qsl(url.query, True, errors="surrogateescape"))
        self.query_id = self.parameters.get("query_id") or secrets.token_hex(16)
        self.tag = secrets.token_hex(8)
        body = self.read_body()
        if url.path == "/ping" or (self.path == "/" and self.command == "GET"):
            self.answer(HTTPStatus.OK, b"Ok.\n")
        elif url.path == "/fail-late":  # not ClickHouse's
            with self.server.lock:
                self.server.late_failures.append(re.compile(decode(body), re.DOTALL))
            self.answer(HTTPStatus.OK, b"")
        elif url.path == "/":
            self.answer_query(body)
        else:
            self.answer(HTTPStatus.NOT_FOUND, b"There is no handle " + encode(url.path))

    def handle_one_request(self) -> None:
        """Takes a URL of up to 1 MiB, as ClickHouse does. The base class stops at 64 KiB."""
        self.raw_requestline = self.rfile.readline(1 << 20)
        if not self.raw_requestline:
            self.close_connection = True
        elif self.parse_request():
            self.route()

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.read_exactly(int(self.headers["Content-Length"] or 0))
        body = bytearray()
        while True:
            size = int(self.rfile.readline(), 16)
            body += self.read_exactly(size)
            self.read_exactly(len("\r\n"))
            if size == 0:
                return bytes(body)

    def read_exactly(self, size: int) -> bytes:
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionError("the request was cut short")
        return data

    def log_in(self) -> None:
        user = self.parameters.get("user", "default")
        password = self.parameters.get("password", "")
        if self.headers["X-ClickHouse-User"]:
            user = self.headers["X-ClickHouse-User"]
            password = self.headers["X-ClickHouse-Key"] or ""
        elif basic := self.headers["Authorization"]:
            login = decode(base64.b64decode(basic.removeprefix("Basic ")))
            user, _, password = login.partition(":")
        if (user, password) == (self.server.options.user, self.server.options.password):
            return
        message = (
            f"{user}: Authentication failed: password is incorrect, "
            "or there is no user with such name"
        )
        if user == "default" and not password:
            raise Failure(194, "REQUIRED_PASSWORD", message)
        raise Failure(516, "AUTHENTICATION_FAILED", message)

    def answer_query(self, body: bytes) -> None:
        try:
            self.log_in()
            with self.server.running(self.query_id):
                result, fails_late = self.run(body)
        except (Failure, RuntimeError) as error:
            code = code_of(error)
            self.answer(status_of(code), encode(f"{error}\n"), code)
            return
        if fails_late:
            self.fail_after(result)
        else:
            self.answer(HTTPStatus.OK, result)

    def run(self, body: bytes) -> tuple[bytes, bool]:
        """Returns the result, and whether a failure is to follow it."""
        session = self.server.new_session()
        with closing(session), tempfile.NamedTemporaryFile() as file:
            file.write(body)
            file.flush()
            session.apply(self.parameters)
            encoding = self.headers["Content-Encoding"] or "none"
            sql = session.statement(self.parameters.get("query", ""), file.name, encoding)
            if self.command == "GET" and not session.is_read_only(sql):
                raise Failure(164, "READONLY", "Cannot execute query in readonly mode")
            fails_late = self.server.take_late_failure(self.parameters.get("database", ""), sql)
            if fails_late and not session.is_read_only(sql):
                return b"", True
            result_format = self.parameters.get("default_format", "TabSeparated")
            return session.run(sql, result_format), fails_late

    def send_head(self, status: HTTPStatus) -> None:
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("X-ClickHouse-Server-Display-Name", "front")
        self.send_header("X-ClickHouse-Query-Id", self.query_id)
        self.send_header("X-ClickHouse-Exception-Tag", self.tag)

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def answer(self, status: HTTPStatus, body: bytes, code: int | None = None) -> None:
        self.send_head(status)
        if code is not None:
            self.send_header("X-ClickHouse-Exception-Code", str(code))
        self.end_headers()
        if body:
            self.send_chunk(body)
        self.send_chunk(b"")

    def fail_after(self, result: bytes) -> None:
        """Frames an exception behind a status of 200, and leaves the last chunk out."""
        failure = Failure(241, "MEMORY_LIMIT_EXCEEDED", "Query memory limit exceeded")
        message = f"{failure}\n"
        frame = (
            f"\r\n__exception__\r\n{self.tag}\r\n{message}"
            f"{len(message)} {self.tag}\r\n__exception__\r\n"
        )
        self.send_head(HTTPStatus.OK)
        self.end_headers()
        self.send_chunk(result + encode(frame))
        self.close_connection = True

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--user", default="default")
    parser.add_argument("--password", default="")
    parser.add_argument("--certificate")
    parser.add_argument("--key")
    Server(parser.parse_args()).serve_forever()


if __name__ == "__main__":
    main()
