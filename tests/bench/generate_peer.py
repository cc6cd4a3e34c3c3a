"""Has stock gSOAP generate a server from the WSDL of a shape: generate_peer SHAPE FOLDER."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.bench.shapes import SHAPES
from tests.harness import Deltagate


def main(name: str, folder: Path) -> None:
    shape = next(shape for shape in SHAPES if shape.name == name)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Deltagate(scratch) as program:
        program.activate(shape.definition())
        (folder / "service.wsdl").write_text(program.run("wsdl", name).stdout)
    for command in ("wsdl2h -c++11 -o service.h service.wsdl",
                    "soapcpp2 -1 -S -L -x -w -c++11 -I/usr/share/gsoap/import service.h"):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    members = ", ".join("(r)." + column.replace("_", "_USCORE") for column in shape.names)
    (folder / "fields.h").write_text(
        f'#include "{name}Soap.nsmap"\n'
        f'#define PEER_FIELDS(r) std::tie({members}, (r).RECORDMODE)\n')


main(sys.argv[1], Path(sys.argv[2]))
