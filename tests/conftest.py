import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.sandbox.environment import BIN, DRAIN_OVERRUN_SECONDS, LEASE_SECONDS, ROOT, scrubbed
from tests.sandbox.playbook import Player

SERVERS = sorted(path.parent.name for path in ROOT.glob("tests/sandbox/*/fixtures.py"))
pytest_plugins = ["tests.sandbox.loopback", *(f"tests.sandbox.{server}.fixtures" for server in SERVERS)]

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("thorough", max_examples=5000, derandomize=False, deadline=None)
settings.load_profile("quick")

# So that no run waits a minute for a dead run's marker to expire, or for a drain to be over for certain.
os.environ[LEASE_SECONDS] = os.environ[DRAIN_OVERRUN_SECONDS] = "4"


@pytest.fixture(scope="session")
def samples():
    """A folder of public recordings and manifests, which are not ours to distribute."""
    if not (folder := os.environ.get("INPLACE_SAMPLES")):
        pytest.skip("INPLACE_SAMPLES names no folder of samples")
    return Path(folder)


@pytest.fixture(scope="session")
def play(tmp_path_factory):
    """Runs ansible-playbook: see tests/sandbox/playbook.py."""
    return Player(tmp_path_factory.mktemp("play"))


@pytest.fixture
def molecule(tmp_path):
    """molecule(role, env=...) runs the role's scenario, fails the test if it fails, and returns its output."""

    # The last molecule that runs on ansible-core 2.15 does not look in extensions/ by itself.
    options = {"MOLECULE_GLOB": "extensions/molecule/*/molecule.yml", "NO_COLOR": "1"}

    def run(role, env):
        done = subprocess.run(
            [BIN / "molecule", "--base-config", "extensions/molecule/config.yml", "test", "--scenario-name", role],
            cwd=ROOT,
            env=scrubbed(tmp_path, options | env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run
