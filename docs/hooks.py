"""For MkDocs: fills the page of commands from the command line's own help."""

import subprocess
import sys


def on_page_markdown(markdown: str, page, **_) -> str:
    if page.file.src_uri != "reference/cli.md":
        return markdown
    words = [sys.executable, "-X", "utf8", "-m", "typer", "lftool.cli.app", "utils", "docs", "--name", "lftool"]
    generated = subprocess.run(words, capture_output=True, encoding="utf-8", check=True).stdout
    return markdown + "\n" + generated.partition("\n")[2]
