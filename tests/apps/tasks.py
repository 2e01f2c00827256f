"""The tasks that RQ's and Celery's workers run, on the server at VENN_PORT."""

import os
import time

import celery
import redis

URL = f"redis://127.0.0.1:{os.environ['VENN_PORT']}"
app = celery.Celery("tasks", broker=URL, backend=URL)


def attempt(name, failures=0):
    """Fails that many times, and then returns its tries and the time."""
    tries = redis.Redis.from_url(URL).incr(f"tries:{name}")
    if tries <= failures:
        raise RuntimeError("not yet")
    return [tries, time.time()]


@app.task(autoretry_for=(RuntimeError,), default_retry_delay=0.1)
def celery_attempt(name, failures=0):
    return attempt(name, failures)


@app.task
def count(results):
    return len(results)
