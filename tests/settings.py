import atexit
import os
import shutil
import tempfile

os.environ["LINKCLERK_HOME"] = tempfile.mkdtemp(prefix="linkclerk-tests-")
os.environ["LINKCLERK_LEDGER"] = os.environ["LINKCLERK_HOME"] + "/ledger"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads would spin in every process.
os.environ["CELERY_BROKER_URL"] = "memory://"
for name in ("DATABASE_URL", "LINKCLERK_S3_URL"):
    os.environ.pop(name, None)
atexit.register(shutil.rmtree, os.environ["LINKCLERK_HOME"], ignore_errors=True)

from linkweb.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
