"""Start a temporary service, send it orders.csv, print the answer and stop. Uses the standard library only."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

TABLE = Path(__file__).with_name("orders.csv")
# The service is on this machine, whatever proxy the environment names.
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(url, data=None, headers=None):
    with direct.open(urllib.request.Request(url, data, headers or {})) as response:
        return json.load(response)


def submit(url, path):
    boundary = uuid.uuid4().hex
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'
    body = head.encode() + path.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
    return call(f"{url}/v1/jobs?wait=600", body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})


@contextmanager
def temporary_service():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # Without the user's settings, the demo cannot write to a real database.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("BRIAREUS_")}
    environment["BRIAREUS_LOG_LEVEL"] = "WARNING"
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("briareus"), "serve", "--port", str(port), "--workers", "1"]
        with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as service:
            try:
                yield when_ready(f"http://127.0.0.1:{port}", service)
            finally:
                service.terminate()


def when_ready(url, service):
    deadline = time.monotonic() + 120
    while service.poll() is None and time.monotonic() < deadline:
        try:
            call(f"{url}/readyz")
            return url
        except OSError:
            time.sleep(0.1)
    sys.exit("The service did not start.")


def main():
    with temporary_service() as url:
        print(f"Sending {TABLE.name} to a temporary service. The first job after an install compiles kernels.")
        job = submit(url, TABLE)
        if job["status"] != "succeeded":
            sys.exit(f"The job is {job['status']}.")
        results = f"{url}/v1/jobs/{job['id']}"
        print("\nThe rules:")
        for model in call(f"{results}/models")["items"]:
            print(textwrap.indent(model["text"], "  "))
        print(f"\n{job['summary']['flagged_rows']} of {job['summary']['rows']} rows are flagged:")
        for finding in call(f"{results}/findings")["items"]:
            print(f"  {finding['key']}, line {finding['line']}: {finding['reason']}")


if __name__ == "__main__":
    main()
