"""A mock of the sellers that `examples/mock_provider.py` lacks, which keeps its own bill.

It checks AWS signatures by its own arithmetic, and a reply runs to its cap or to `LONGEST`.
"""

import base64
import hashlib
import hmac
import json
import re
import ssl
import struct
import threading
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Address
from urllib.parse import quote, unquote

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

KEY, SECRET, TOKEN, LONGEST = "AKIDMOCK", "mock-secret", "mock-token", 300
RATES = {  # dollars for a million tokens in and out
    "us.anthropic.claude-sonnet-4-6": ("3.30", "16.50"),
    "claude-sonnet-4-6": ("3", "15"),
    "nova-pro": ("0.80", "3.20"),
    "llama3-1-8b": ("0.22", "0.22"),
    "mistral-7b": ("0.15", "0.20"),
    "titan-text-express": ("0.20", "0.60"),
    "titan-embed-text-v2": ("0.02", "0"),
    "gemini-2.5-flash": ("0.30", "2.50"),
    "gemini-embedding-001": ("0.15", "0"),
    "command-a": ("2.50", "10"),
    "embed-v4.0": ("0.12", "0"),
    "gpt-4o": ("2.50", "10"),
    "llama3.2": ("0", "0"),
}
_CAP = re.compile(r'"(?:max_?\w*[tT]oken\w*|max_gen_len|num_predict)": ?(\d+)')
_AUTHORIZATION = re.compile(r"Credential=\w+/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)")
JSON, EVENTS, AWS_EVENTS = (
    "application/json",
    "text/event-stream",
    "application/vnd.amazon.eventstream",
)


@dataclass
class Exchange:
    path: str
    raw: bytes
    tokens: int = 0
    cost: Decimal = Decimal(0)


class Cloud(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.exchanges = f"http://127.0.0.1:{self.server_port}", []
        self.fail = lambda body: None  # or a status and a document
        self.cut = False  # whether a stream stops before its usage
        self.cached = 0  # tokens of Converse's input that are read from its cache

    @property
    def bill(self):
        return sum(exchange.cost for exchange in self.exchanges)

    @property
    def tokens(self):
        return sum(exchange.tokens for exchange in self.exchanges)


def _self_signed(path):
    """Writes a key and a certificate for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, hour = x509.Name.from_rfc4514_string("CN=mock"), timedelta(hours=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(IPv4Address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - hour, now + hour)
    certificate = builder.add_extension(address, False).sign(key, SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(private + certificate.public_bytes(Encoding.PEM))
    return path


@contextmanager
def running(certificate=None):
    """Given a path for its `certificate`, it serves HTTPS."""
    with Cloud() as cloud:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(_self_signed(certificate))
            cloud.socket = tls.wrap_socket(cloud.socket, server_side=True)
            cloud.url = cloud.url.replace("http", "https")
        threading.Thread(target=cloud.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield cloud
        finally:
            cloud.shutdown()


def _is_authentic(target, headers, raw):
    if not (signed := _AUTHORIZATION.search(headers.get("authorization", ""))):
        return "/model/" not in target or headers["authorization"] == f"Bearer {TOKEN}"
    (scope, names, signature), (path, _, query) = signed.groups(), target.partition("?")
    listed = "".join(
        f"{name}:{','.join(' '.join(value.split()) for value in headers.get_all(name))}\n"
        for name in names.split(";")
    )
    path = path if "/s3/" in scope else quote(path, safe="/~")
    query = "&".join(sorted(f"{p}=" if "=" not in p else p for p in query.split("&") if p))
    request = "\n".join(["POST", path, query, listed, names, hashlib.sha256(raw).hexdigest()])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        cloud, raw = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        path = unquote(self.path.partition("?")[0])
        cloud.exchanges.append(exchange := Exchange(path, raw))
        if not _is_authentic(self.path, self.headers, raw):
            return self._send(403, JSON, [{"message": "The signature does not match."}])
        body = json.loads(raw) if raw.startswith(b"{") else {}
        if failure := cloud.fail(body):
            return self._send(failure[0], JSON, [failure[1]])
        model = next((name for name in RATES if name in f"{path} {body.get('model')}"), None)
        answer = next((f for end, f in _ANSWERS.items() if re.search(end, path)), None)
        if not (model and answer):
            return self._send(200, JSON, [{}])
        sent, cap = len(raw) // 4, _CAP.search(raw.decode())
        made = 0 if "embed" in path else min(int(cap[1]) if cap else LONGEST, LONGEST)
        rate_in, rate_out = map(Decimal, RATES[model])
        exchange.tokens = sent + made
        exchange.cost = ((sent - Decimal("0.9") * cloud.cached) * rate_in + made * rate_out) / 10**6
        self.model, self.body, self.route = model, body, path
        self.streams = body.get("stream") or "stream" in path.lower()
        kind, documents = answer(self, sent, made)
        counts = {"input": sent, "output": made} if path.endswith("/invoke") else {}
        self._send(200, kind, documents[:-2] if cloud.cut else documents, counts)

    def _send(self, status, kind, documents, counts=()):
        payload = b"".join(map(_FRAMES[kind], documents))
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(payload)))
        self.send_header("retry-after-ms", "1")
        for side in counts:
            self.send_header(f"X-Amzn-Bedrock-{side}-Token-Count", str(counts[side]))
        self.end_headers()
        self.wfile.write(payload)


def _server_event(document):
    name = f"event: {document['type']}\n" if "type" in document else ""
    return f"{name}data: {json.dumps(document)}\n\n".encode()


def aws_event(event):
    ((name, document),) = event.items()
    fields = {":event-type": name, ":message-type": "event", ":content-type": JSON}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    payload = json.dumps(document).encode()
    message = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message += struct.pack(">I", zlib.crc32(message)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


_FRAMES = {
    JSON: lambda document: json.dumps(document).encode(),
    "application/x-ndjson": lambda document: json.dumps(document).encode() + b"\n",
    EVENTS: _server_event,
    AWS_EVENTS: aws_event,
}


def _converse(asked, sent, made):
    cached = asked.server.cached
    usage = {"inputTokens": sent - cached, "outputTokens": made, "totalTokens": sent + made}
    ending = {"usage": usage | {"cacheReadInputTokens": cached}, "metrics": {"latencyMs": 1}}
    if not asked.streams:
        message = {"role": "assistant", "content": [{"text": "Hi"}]}
        return JSON, [{"output": {"message": message}, "stopReason": "end_turn", **ending}]
    return AWS_EVENTS, [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockDelta": {"delta": {"text": "Hi"}, "contentBlockIndex": 0}},
        {"messageStop": {"stopReason": "end_turn"}},
        {"metadata": ending},
    ]


def _claude(asked, sent, made):
    usage = {"input_tokens": sent, "output_tokens": made}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    message |= {"content": [], "stop_reason": "end_turn", "usage": usage}
    if not asked.streams:
        return JSON, [message]
    delta = {"stop_reason": "end_turn"}
    return EVENTS, [
        {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}},
        {"type": "message_delta", "delta": delta, "usage": {"output_tokens": made}},
        {"type": "message_stop"},
    ]


def _invoke(asked, sent, made):
    if "claude" in asked.model:
        _, documents = _claude(asked, sent, made)
    elif "nova" in asked.model:
        _, documents = _converse(asked, sent, made)
    else:
        documents = [{"generation": "Hi"}] * (3 if asked.streams else 1)
    if not asked.streams:
        return JSON, documents
    metrics = {"inputTokenCount": sent, "outputTokenCount": made}
    documents[-1] = documents[-1] | {"amazon-bedrock-invocationMetrics": metrics}
    chunks = (base64.b64encode(json.dumps(document).encode()).decode() for document in documents)
    return AWS_EVENTS, [{"chunk": {"bytes": chunk}} for chunk in chunks]


def _gemini(asked, sent, made):
    usage = {"promptTokenCount": sent, "candidatesTokenCount": made}
    candidate = {"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    return EVENTS if asked.streams else JSON, [{"candidates": [candidate], "usageMetadata": usage}]


def _vertex_embed(asked, sent, made):
    if asked.route.endswith(":embedContent"):
        return JSON, [{"embedding": {"values": [0.5]}, "usageMetadata": {"promptTokenCount": sent}}]
    embeddings = {"values": [0.5], "statistics": {"token_count": sent}}
    return JSON, [{"predictions": [{"embeddings": embeddings}]}]


def _interaction(asked, sent, made):
    usage = {"total_input_tokens": sent, "total_tokens": sent + made}
    usage |= {"total_output_tokens": made - 5, "total_thought_tokens": 5}
    whole = {"id": "i1", "status": "completed", "usage": usage}
    if not asked.streams:
        return JSON, [whole]
    return EVENTS, [
        {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
        {"event_type": "interaction.completed", "interaction": whole},
    ]


def _cohere(asked, sent, made):
    billed = {"input_tokens": float(sent), "output_tokens": float(made)}
    usage = {"billed_units": billed, "tokens": billed | {"input_tokens": sent + 500.0}}
    if "embed" in asked.route:
        return JSON, [{"id": "c", "embeddings": {"float": [[0.5]]}, "meta": usage}]
    ending = {"finish_reason": "COMPLETE", "usage": usage}
    if not asked.streams:
        return JSON, [{"id": "c", "message": {"role": "assistant"}, **ending}]
    return EVENTS, [{"type": "message-start"}, {"type": "message-end", "delta": ending}]


def _ollama(asked, sent, made):
    piece = {"message": {"role": "assistant", "content": "Hi"}, "response": "Hi", "done": False}
    last = piece | {"done": True, "prompt_eval_count": sent, "eval_count": made, "embeddings": []}
    return ("application/x-ndjson", [piece, piece, last]) if asked.streams else (JSON, [last])


def _chat(asked, sent, made):
    usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
    reply = {"id": "c", "object": "chat.completion", "created": 0, "model": asked.model}
    choice = {"index": 0, "finish_reason": "stop"}
    message = {"role": "assistant", "content": "Hi"}
    if not asked.streams:
        return JSON, [reply | {"choices": [choice | {"message": message}], "usage": usage}]
    reply |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    is_groq = asked.route.startswith("/openai/")
    return EVENTS, [reply | ({"x_groq": {"usage": usage}} if is_groq else {"usage": usage})]


_ANSWERS = {
    "/converse(-stream)?$": _converse,
    "/invoke[\\w-]*$": _invoke,
    "[rR]awPredict$|/messages$": _claude,
    "enerateContent$": _gemini,
    ":(predict|embedContent)$": _vertex_embed,
    "/interactions$": _interaction,
    "/v2/(chat|embed)$": _cohere,
    "/api/(chat|generate|embed)$": _ollama,
    "/chat/completions$": _chat,
}
