"""nginx on loopback, with the configuration that the manual gives, less its TLS."""

import asyncio
import re
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.browser import program
from tests.support.waiting import eventually, free_port

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"


def _configuration(folder, port, site_port, prefix):
    server = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.S)[1]
    server = re.sub(r"listen .*;", f"listen 127.0.0.1:{port};", server)
    server = re.sub(r"ssl_certificate.*;", "", server)
    server = server.replace("127.0.0.1:8080", f"127.0.0.1:{site_port}{'/' if prefix else ''}")
    server = server.replace("location / ", f"location {prefix}/ ")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    process = f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/log;"
    return f"{process} events {{}} http {{ access_log off; {temporary} {server} }}"


@asynccontextmanager
async def running_nginx(folder, site_port, port=None, prefix=""):
    """Gives its URL. With a prefix, it shows the site under that path alone."""
    port = port or free_port()
    (folder / "nginx.conf").write_text(_configuration(folder, port, site_port, prefix))
    nginx = program("nginx", "/usr/sbin/nginx")
    process = await asyncio.create_subprocess_exec(nginx, "-p", folder, "-c", folder / "nginx.conf")
    try:
        await eventually(lambda: (folder / "pid").exists())  # It writes this once it listens.
        yield f"http://127.0.0.1:{port}{prefix}"
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
