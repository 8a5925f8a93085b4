"""Runs the book's examples, and draws what they print and report into book/src/pictures. Run it as `./x pictures`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

BOOK = Path(__file__).resolve().parent
ROOT = BOOK.parent
PICTURES = BOOK / "src" / "pictures"
WORK = ROOT / "target" / "pictures"

# The width of the book's text, in pixels.
WIDTH = 750

# Replaces a report with the elements that SELECTOR matches, and puts their height in the title.
ISOLATE = """<script>
document.body.replaceChildren(...document.querySelectorAll("SELECTOR"));
document.body.style.cssText = "padding: 8px 12px; display: flow-root";
document.title = Math.ceil(document.body.getBoundingClientRect().height);
</script>"""


def run(command: list[str], folder: Path, *, fails: bool = False) -> str:
    """What the command prints. It must fail exactly if `fails`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KERNEL_TEST_")}
    # The tests of the book build there too.
    environment["CARGO_TARGET_DIR"] = str(ROOT / "target" / "tmp" / "packages")
    environment["KERNEL_TEST_DEVICE"] = "pocl"
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if (done.returncode != 0) != fails:
        sys.exit(f"`{' '.join(command)}` should have {'failed' if fails else 'passed'}:\n{done.stdout}{done.stderr}")
    return done.stdout


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if old not in text:
        sys.exit(f"{old!r} is not in {file}")
    file.write_text(text.replace(old, new))


def package(example: Path) -> Path:
    """A copy of an example that depends on this checkout."""
    folder = WORK / example.name
    shutil.copytree(example, folder, ignore=shutil.ignore_patterns("target"))
    (folder / "Cargo.toml").write_text((example / "Cargo.toml").read_text() + "\n[workspace]\n")
    edit(folder / "Cargo.toml", "../../..", ROOT.as_posix())
    edit(folder / "Cargo.toml", f'"{example.name}"', f'"pictures-{example.name}"')
    shutil.copy(ROOT / "Cargo.lock", folder)
    return folder


def photograph(report: Path, selector: str, name: str) -> None:
    """Stores a picture of the elements of a report that a CSS selector matches."""
    page = report / f"{name}.html"
    shutil.copy(report / "index.html", page)
    edit(page, "</body>", ISOLATE.replace("SELECTOR", selector) + "</body>")
    browser = ["chromium", "--headless", "--hide-scrollbars", f"--user-data-dir={WORK / 'browser'}"]
    # The page needs no network, so the browser gets none.
    browser += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if os.geteuid() == 0:
        # Chromium does not start as root otherwise.
        browser.append("--no-sandbox")
    drawn = run([*browser, f"--window-size={WIDTH},2000", "--dump-dom", page.as_uri()], WORK)
    height = re.search(r"<title>(\d+)</title>", drawn)
    if not height or int(height[1]) < 50:
        sys.exit(f"{page} shows nothing for `{selector}`")
    run([*browser, f"--window-size={WIDTH},{height[1]}", f"--screenshot={PICTURES / name}.png", page.as_uri()], WORK)


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    PICTURES.mkdir(exist_ok=True)

    guides = package(BOOK / "examples" / "guides")

    def test(report: str, flags: str, *, fails: bool = False) -> str:
        return run(f"cargo test --test kernels -- --report {report} {flags}".split(), guides, fails=fails)

    test("matrix", "tile_sums --device pocl,oclgrind,rusticl")
    photograph(guides / "matrix", "#matrix", "matrix")

    edit(guides / "kernels" / "glow.cl", "int col", "uint col")
    test("difference", "glow", fails=True)
    photograph(guides / "difference", ".heat-map", "difference")

    timed = test("times", "transpose --time")
    (PICTURES / "times.txt").write_text(timed[timed.index("timing::transpose on ") :].split("\n\n")[0] + "\n")
    photograph(guides / "times", "#times h3, #times .chart", "times")


if __name__ == "__main__":
    main()
