"""Fails unless the installed `vtharness serve` gives a study's page, and each file that the page needs."""

import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

command = [Path(sys.executable).with_name("vtharness"), "serve", sys.argv[1]]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        address, browser = server.stdout.readline().split()[1], build_opener(ProxyHandler({}), HTTPCookieProcessor())
        page = browser.open(address, timeout=60).read().decode()
        needed = re.findall(r'"(/static/[^"]+)"', page)
        assert "/passages/E3" in page and needed, page
        for path in needed:
            assert browser.open(urljoin(address, path), timeout=60).read()
        print(f"served a page and its {len(needed)} files")
    finally:
        server.send_signal(signal.SIGTERM)
