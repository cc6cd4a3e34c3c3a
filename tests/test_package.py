"""The README, the demo and the Debian package, as a newcomer meets them."""

import os
import re
import socket
import subprocess

from tests.harness import BUILD, ROOT

README = (ROOT / "README.md").read_text()


def block(language):
    return re.search(f"```{language}\n(.*?)```", README, re.S)[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_packaged_program_does_the_main_job_of_the_readme(tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    [package] = tmp_path.glob("deltagate_*.deb")
    root = tmp_path / "root"
    run("dpkg-deb", "--extract", package, root)
    assert "libxml2" in run("dpkg-deb", "--field", package, "Depends")
    assert (root / "usr/share/doc/deltagate/docs/operations.md").exists()
    unit = (root / "lib/systemd/system/deltagate.service").read_text()
    config = root / re.search("ExecStart=/usr/bin/deltagate serve --config /(.*)", unit)[1]

    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (tmp_path / "sales.toml").write_text(block("toml"))
    script = "trap 'kill $!; wait' EXIT\n" + block("sh").replace("127.0.0.1:8000", address)
    printed = run("bash", "-ec", script, cwd=tmp_path, env={
        **os.environ, "PATH": f"{root}/usr/bin:/usr/bin:/bin", "DELTAGATE_CONFIG": str(config),
        "DELTAGATE_LISTEN": address, "DELTAGATE_STORE": "deltagate.db"})
    assert printed.endswith(re.search("prints `(.*?)`", README)[1] + "\n")


def test_the_demo_shows_receipts_a_refusal_a_duplicate_and_the_queue():
    printed = run(ROOT / "samples/demo.sh")
    for words in ('records="3" firstSeq="3"', 'record 2, AMOUNT: "15.305"', 'duplicate="true"',
                  '"RECORDMODE":"D"', '{"_seq":5,"RECORDMODE":"R"'):
        assert words in printed


def test_every_link_in_the_manual_leads_somewhere():
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
