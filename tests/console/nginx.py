"""A real nginx on loopback that adds TLS, set up as the manual says."""

import socket
import subprocess
from contextlib import contextmanager

from tests.databases import free_port, program
from tests.waiting import eventually

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp;
    fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate console.crt;
        ssl_certificate_key console.key;
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""
SELF_SIGNED = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=127.0.0.1"


@contextmanager
def tls_proxy(upstream, folder):
    """Gives the https address at which `upstream` is served."""
    certify = [program("openssl"), *SELF_SIGNED.split(), "-keyout", "console.key", "-out", "console.crt"]
    subprocess.run(certify, cwd=folder, check=True, capture_output=True)
    port = free_port()
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, upstream=upstream))

    def listens():
        assert nginx.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(listens)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.kill()
