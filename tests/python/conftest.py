import os

from hypothesis import HealthCheck, settings

os.environ["PLICA_CACHE"] = "off"  # the user's folder is not for tests
os.environ["PLICA_VERIFY_CACHE"] = "on"
EXAMPLES = os.environ.get("PLICA_EXAMPLES")

settings.register_profile(
    "plica",
    max_examples=int(EXAMPLES or 20),
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("plica")
