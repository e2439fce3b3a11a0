"""The real settings, in a data folder of their own."""

import atexit
import os
import shutil
import tempfile

folder = os.environ["HANDRAIL_DATA"] = tempfile.mkdtemp(prefix="handrail-tests-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)
for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL", "HANDRAIL_URL", "HANDRAIL_PRIVATE_TARGETS"):
    os.environ.pop(name, None)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{folder}/tests.sqlite3"}  # a file, so that threads lock as they really do
    # No test cuts the power of its own process, and the real sites keep the real settings.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    DATABASES["default"]["CONN_MAX_AGE"] = None
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
HANDRAIL_KEY_FILE = None  # so that a test can change the key through SECRET_KEY
