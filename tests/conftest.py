import gc
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # tests run in parallel processes
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test starts compiles the source again

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the collector need not search the imported libraries again and again
