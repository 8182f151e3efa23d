import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def testdata():
    return REPOSITORY / "testdata"


@pytest.fixture(scope="session")
def generate(tmp_path_factory):
    """Writes a synthetic capture into a new directory."""
    synth = os.environ.get("ROCVET_SYNTH", REPOSITORY / "target/debug/rocvet-synth")

    def write(*arguments):
        directory = tmp_path_factory.mktemp("capture")
        subprocess.run([synth, *arguments, "--output", directory], check=True, capture_output=True)
        return directory

    return write
