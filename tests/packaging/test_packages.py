"""Which installer the scripts use, and what it is told. Stand-ins for pip and uv record how they were called."""

import pytest

from scripts.tooling import packages

MIRROR = "https://mirror.example/simple"


@pytest.fixture
def install(tmp_path):
    """Installs into a false environment whose pip has these settings. Returns a line for each install that ran."""
    calls = tmp_path / "calls"
    (tmp_path / "bin").mkdir()

    def run(pip_config, uv_status=0):
        (tmp_path / "config").write_text(pip_config)
        bodies = {
            "python": f'case "$*" in *"config list") cat {tmp_path}/config;; *) echo "pip $*" >> {calls};; esac',
            "uv": f'echo "uv $UV_INDEX_URL $UV_CONSTRAINT $*" >> {calls}; exit {uv_status}',
        }
        for name, body in bodies.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        packages.install(tmp_path, "django")
        return calls.read_text().splitlines()

    return run


def test_uv_installs_from_pips_mirror_within_pips_constraints_and_ours(install):
    (call,) = install(f"global.index-url='{MIRROR}'\nglobal.constraint='/etc/caps.txt'\n")
    assert call.startswith(f"uv {MIRROR} /etc/caps.txt constraints.txt pip install") and call.endswith("django")


def test_pip_installs_when_uv_cannot_follow_one_of_its_settings(install):
    (call,) = install("global.no-index='true'\n")
    assert call.startswith("pip") and call.endswith(f"--constraint {packages.CONSTRAINTS} django")


def test_pip_takes_over_when_uv_fails(install):
    assert [call.split()[0] for call in install("", uv_status=1)] == ["uv", "pip"]


def test_settings_rank_as_they_do_for_pip_and_lists_take_uvs_form():
    variables = packages.uv_variables(
        f":env:.index-url='{MIRROR}'\n"
        "global.index-url='https://weaker.example/simple'\n"
        "global.find-links='\\n/wheels\\n/more-wheels'\n"
        "global.cert='/etc/our certificates.pem'\n"
        "install.progress-bar='off'\n"
        "download.no-index='true'\n"
    )
    assert variables == {
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_INDEX_URL": MIRROR,
        "UV_FIND_LINKS": "/wheels,/more-wheels",
        "SSL_CERT_FILE": "/etc/our certificates.pem",
    }
