"""The environment of every process that the tests, the demo and the benchmarks start."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
GUARD = Path(__file__).with_name("guard")
GUARD_LOG = "INPLACE_GUARD_LOG"
LEASE_SECONDS = "INPLACE_LEASE_SECONDS"
DRAIN_OVERRUN_SECONDS = "INPLACE_DRAIN_OVERRUN_SECONDS"

INHERITED = ("TMPDIR", "LD_LIBRARY_PATH", GUARD_LOG, LEASE_SECONDS, DRAIN_OVERRUN_SECONDS)
SIGN_IN_PREFIXES = ("GCP_", "GCE_", "GOOGLE_", "CLOUDSDK_", "K8S_AUTH_", "KUBECONFIG", "KUBERNETES_", "AZURE_")


def scrubbed(home, overrides=None):
    """An environment with nothing of the user's in it, confined to loopback. An override of None unsets a variable."""
    env = {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        "HOME": str(home),
        "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        "LC_ALL": "C.UTF-8",
        "PYTHONPATH": str(GUARD),
        "PYTHONUNBUFFERED": "1",
        # ansible-core 2.19 imports DSA, which cryptography warns about on every start.
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
        # Without it, Google's default credentials probe the metadata address.
        "NO_GCE_CHECK": "true",
        # Ansible expands "~" for a local task from the password file, not from HOME.
        "ANSIBLE_REMOTE_TMP": f"{home}/.ansible/tmp",
        "ANSIBLE_ASYNC_DIR": f"{home}/.ansible_async",
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        **(overrides or {}),
    }
    return {name: str(value) for name, value in env.items() if value is not None}
