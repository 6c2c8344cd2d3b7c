import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

from pipeline.progress import download_from_hub

WEIGHTS = bytes(2_000_000)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)

    def log_message(self, *_):
        pass


def test_a_download_is_labelled_once_and_a_later_start_is_silent(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    shown = []
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        where = {"endpoint": f"http://127.0.0.1:{hub.server_port}", "cache_dir": tmp_path, "token": False}
        for _ in range(2):
            files = download_from_hub("the model", "owner/m", ["config.json", "model.safetensors"], **where)
            shown.append(capfd.readouterr())
        hub.shutdown()
    assert files[1].read_bytes() == WEIGHTS
    assert shown == [
        ("", "Downloading the model (model.safetensors, 2 MB)…\n  25%\n  50%\n  75%\n"),
        ("", ""),
    ]
