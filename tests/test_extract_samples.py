"""The manual's examples of extractions, run as they are printed."""

import os
import re
import shutil
import subprocess

from tests.harness import BUILD, ROOT, SAMPLES


def test_the_examples_print_what_the_manual_shows(dg, receiver):
    folder = shutil.copytree(SAMPLES, dg.folder / "samples") / "extractions"
    manual = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "docs/extractions.md").read_text(),
                                re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", manual, flags=re.MULTILINE)[1:]]
    environment = {**dg.environment, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    for command, shown in steps:
        done = subprocess.run(command, shell=True, cwd=folder, env=environment, text=True,
                              capture_output=True)
        assert (done.returncode, done.stdout) == (0, shown), (command, done.stderr)
    assert all(file.name in manual for file in (SAMPLES / "extractions").iterdir())

    bundles = folder / "bundles.toml"
    bundles.write_text(bundles.read_text().replace("https://crm.example", receiver.url))
    dg.environment["CRM_TOKEN"] = "token"
    dg.run("activate", bundles)
    dg.run("run", "pumps")
    assert [(one.path, len(one.records)) for one in receiver.posts] == [("/ws/pumps", 2)]
