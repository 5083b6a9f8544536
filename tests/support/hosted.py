"""A hosted MCP server on loopback that a test can bend: sessions, odd answers, and an OAuth sign-in."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

HANG_UP = object()  # as an answer: close the connection without one


class Hosted(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        self.answers = {
            "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "pong"}]},
        }
        self.sessions, self.served, self.headers = set(), [], {}
        self.lost_session_status = 404
        self.needs_sign_in = False
        self.tokens, self.grants, self.revoked = [], [], []  # only the last token is good
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"content-type": "application/json", "content-length": len(data)} | headers
        ).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def do_DELETE(self):
        self.reply(405)

    def do_GET(self):
        origin, (path, _, query) = self.server.origin, self.path.partition("?")
        if path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": self.server.url, "authorization_servers": [origin]})
        elif path == "/.well-known/oauth-authorization-server":
            paths = {
                "authorization": "authorize",
                "token": "token",
                "registration": "register",
                "revocation": "revoke",
            }
            endpoints = {f"{name}_endpoint": f"{origin}/{path}" for name, path in paths.items()}
            self.reply(200, {"issuer": origin, "code_challenge_methods_supported": ["S256"], **endpoints})
        elif path == "/authorize":
            asked = dict(parse_qsl(query))
            self.reply(
                302, location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        else:
            self.reply(405 if path == "/mcp" else 404)

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/register":
            self.reply(201, json.loads(body) | {"client_id": "tether", "token_endpoint_auth_method": "none"})
        elif self.path == "/token":
            server.grants.append(dict(parse_qsl(body))["grant_type"])
            server.tokens.append(token := secrets.token_hex(12))
            self.reply(200, {"access_token": token, "token_type": "Bearer", "refresh_token": token[::-1]})
        elif self.path == "/revoke":
            server.revoked.append(dict(parse_qsl(body))["token"])
            self.reply(200)
        elif self.path != "/mcp":
            self.reply(404)
        elif server.needs_sign_in and [self.headers.get("authorization", "")[7:]] != server.tokens[-1:]:
            self.reply(401, www_authenticate="Bearer")
        else:
            self.serve(json.loads(body))

    def serve(self, asked):
        server, method, session = self.server, asked.get("method"), self.headers.get("mcp-session-id")
        envelope, server.headers = {"jsonrpc": "2.0", "id": asked.get("id")}, self.headers
        if method == "initialize":
            server.sessions.add(session := secrets.token_hex(8))
            result = server.greeting | {"serverInfo": {"name": "s", "version": "1"}}
            return self.reply(200, envelope | {"result": result}, mcp_session_id=session)
        if session not in server.sessions:
            error = {"code": -32000, "message": "No valid session ID"}
            return self.reply(server.lost_session_status if session else 400, envelope | {"error": error})
        if "id" not in asked:
            return self.reply(202)
        server.served.append(method)
        if method not in server.answers:
            return self.reply(200, envelope | {"error": {"code": -32601, "message": "Method not found"}})
        if server.answers[method] is not HANG_UP:
            return self.reply(200, envelope | {"result": server.answers[method]})
        return None
