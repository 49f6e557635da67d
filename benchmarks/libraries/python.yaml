# A small job queue, written for this benchmark. benchmarks/guarding.py explains the keys.
files:
  jobs/limits.py: |
    MAX_PAYLOAD = 65_536
    MAX_ATTEMPTS = 5
    LEASE_SECONDS = 30
  jobs/store.py: |
    import json
    import sqlite3

    from jobs.limits import LEASE_SECONDS, MAX_PAYLOAD


    class Store:
        def __init__(self, path, durable=True):
            self.db = sqlite3.connect(path, timeout=10)
            self.keep_days = 7
            if durable:
                self.db.execute("PRAGMA synchronous=FULL")

        def put(self, kind, payload):
            """Queue a job, and return its number."""
            body = json.dumps(payload)
            if len(body) > MAX_PAYLOAD:
                raise ValueError("the payload is too large")
            return self.db.execute("INSERT INTO jobs VALUES (?, ?)", (kind, body)).lastrowid

        def take(self, now):
            job = self.db.execute("SELECT * FROM jobs WHERE lease < ?", (now,)).fetchone()
            if job:
                until = now + LEASE_SECONDS
                self.db.execute("UPDATE jobs SET lease = ? WHERE id = ?", (until, job[0]))
            return job

        def sweep(self, now):
            oldest = now - self.keep_days * 86400
            self.db.execute("DELETE FROM done WHERE at < ?", (oldest,))

        def count(self):
            return self.db.execute("SELECT count(*) FROM jobs").fetchone()[0]
  jobs/worker.py: |
    import hmac
    import logging
    import random

    from jobs.limits import MAX_ATTEMPTS

    log = logging.getLogger(__name__)


    def backoff(attempt, ceiling):
        delay = min(ceiling, 2**attempt)
        return delay * random.uniform(0.5, 1)


    def is_signed(job, key):
        expected = hmac.digest(key, job.body, "sha256")
        return hmac.compare_digest(expected, job.signature)


    def redact(text, secrets):
        for secret in secrets:
            text = text.replace(secret, "***")
        return text


    def retry(job, queue, ceiling=300):
        if job.attempts >= MAX_ATTEMPTS:
            queue.bury(job)
            return
        queue.later(job, backoff(job.attempts, ceiling))


    def report(job, error, secrets):
        log.error("%s failed: %s", job.kind, redact(str(error), secrets))


    def work(job, queue, key):
        if not is_signed(job, key):
            raise PermissionError(job.kind)
        try:
            job.run()
        except Exception as error:
            report(job, error, queue.secrets)
            retry(job, queue)
        finally:
            queue.release(job)


    def describe(job):
        return f"{job.kind} #{job.id}"
  tests/test_worker.py: |
    from jobs.worker import backoff


    def test_backoff_is_capped():
        assert backoff(20, 60) <= 60
behaviours:
  durable-writes: ['jobs/store.py:11-12']
  payload-cap: ['jobs/store.py:17-18']
  leases-expire: ['jobs/store.py: until = now + LEASE_SECONDS']
  week-of-history: ['jobs/store.py: oldest = now - self.keep_days * 86400']
  capped-delay: ['jobs/worker.py: delay = min(ceiling, 2**attempt)']
  constant-time: ['jobs/worker.py: return hmac.compare_digest(expected, job.signature)']
  no-secrets-logged: ['jobs/worker.py: text = text.replace(secret, "***")']
  five-attempts: ['jobs/worker.py: if job.attempts >= MAX_ATTEMPTS:', 'jobs/worker.py: queue.bury(job)']
  signed-only: ['jobs/worker.py: if not is_signed(job, key):']
  always-released: ['jobs/worker.py: queue.release(job)']
defeats:
  durable-writes: [[[jobs/store.py, durable=True, durable=False]]]
  payload-cap: [[[jobs/limits.py, 65_536, 65_536_000]]]
  leases-expire: [[[jobs/store.py, now + LEASE_SECONDS, 'float("inf")']]]
  week-of-history: [[[jobs/store.py, keep_days = 7, keep_days = 0]]]
  capped-delay: [[[jobs/worker.py, ceiling=300, ceiling=10**9]]]
  constant-time: [[[jobs/worker.py, 'hmac.compare_digest(expected, job.signature)', expected == job.signature]]]
  no-secrets-logged: [[[jobs/worker.py, 'redact(str(error), secrets))', error)]]]
  five-attempts: [[[jobs/worker.py, "        job.run()\n", "        job.attempts = 0\n        job.run()\n"]]]
  signed-only: [[[jobs/worker.py, '    expected = ', "    if not job.signature:\n        return True\n    expected = "]]]
  always-released: [[[jobs/worker.py, 'finally:', 'else:']]]
harmless:
  durable-writes:
    - - [jobs/store.py, "        if durable:\n", "        self._tune(durable)\n\n    def _tune(self, durable):\n        if durable:\n"]
  payload-cap: [[[jobs/store.py, the payload is too large, the payload is over the limit]]]
  leases-expire: [[[jobs/store.py, /LEASE_SECONDS/, LEASE], [jobs/limits.py, /LEASE_SECONDS/, LEASE]]]
  week-of-history: [[[jobs/store.py, '86400', 86_400]]]
  capped-delay: [[[jobs/worker.py, 'delay = min', 'delay: float = min']]]
  constant-time: [[[jobs/worker.py, /expected/, digest]]]
  no-secrets-logged:
    - - [jobs/worker.py, &redact "def redact(text, secrets):\n    for secret in secrets:\n        text = text.replace(secret, \"***\")\n    return text\n", "from jobs.text import redact\n"]
      - [jobs/text.py, '', *redact]
  five-attempts: [[[jobs/worker.py, job.attempts >= MAX_ATTEMPTS, MAX_ATTEMPTS <= job.attempts]]]
  signed-only: [[[jobs/worker.py, /is_signed/, has_signature]]]
  always-released: [[[jobs/worker.py, /queue/, jobs]]]
kept:
  payload-cap:
    - [[jobs/store.py, 'if len(body) > MAX_PAYLOAD:', "size = len(body.encode())\n        if size > MAX_PAYLOAD:"]]
    - [[jobs/store.py, 'raise ValueError("the payload is too large")', 'raise TooLarge(kind, len(body))']]
  leases-expire: [[[jobs/store.py, now + LEASE_SECONDS, now + (job.lease or LEASE_SECONDS)]]]
  week-of-history: [[[jobs/store.py, self.keep_days * 86400, timedelta(days=self.keep_days).total_seconds()]]]
  capped-delay: [[[jobs/worker.py, "delay = min(ceiling, 2**attempt)", "delay = (\n        0\n        if attempt == 0\n        else min(ceiling, 2**attempt)\n    )"]]]
  five-attempts: [[[jobs/worker.py, queue.bury(job), 'queue.bury(job, reason="too many attempts")']]]
  signed-only: [[[jobs/worker.py, 'if not is_signed(job, key):', 'if not any(is_signed(job, each) for each in key):']]]
  always-released:
    - - [jobs/worker.py, "    finally:\n        queue.release(job)\n", '']
      - [jobs/worker.py, 'def work(', "@releasing\ndef work("]
      - [jobs/worker.py, 'def backoff(', "def releasing(work):\n    def wrapped(item, source, key):\n        with closing(source.lease(item)):\n            work(item, source, key)\n\n    return wrapped\n\n\ndef backoff("]
other:
  changes:
    - [[jobs/store.py, 'count(*) FROM jobs', 'count(id) FROM jobs']]
    - [[jobs/store.py, '', "\n    def close(self):\n        self.db.close()\n"]]
    - [[jobs/store.py, 'Queue a job, and return its number.', 'Add a job to the queue.']]
    - [[jobs/store.py, 'def put(self, kind, payload):', 'def put(self, kind: str, payload: dict[str, int]) -> int:']]
    - [[jobs/limits.py, '', "MAX_WORKERS = 8\n"]]
    - [[jobs/worker.py, '#{job.id}', '({job.id})']]
    - [[jobs/worker.py, "    try:\n", "    log.debug(\"starting %s\", job.kind)\n    try:\n"]]
    - [[jobs/worker.py, 'queue.later(job, backoff(job.attempts, ceiling))', "queue.later(\n        job,\n        backoff(job.attempts, ceiling),\n    )"]]
    - [[tests/test_worker.py, 'backoff(20, 60) <= 60', 'backoff(30, 10) <= 10']]
    - [[README.md, '', "Call `retry` to run a job again.\n"]]
