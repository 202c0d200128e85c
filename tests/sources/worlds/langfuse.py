"""A fake of Langfuse on loopback, which the real SDK fills."""

from importlib.util import find_spec

from memory.transcripts import timestamp
from tests.sources.worlds import Served
from tests.support import need


class World(Served):
    kind = "langfuse"

    def start(self):
        need(find_spec("langfuse"), "langfuse is not installed: make .venv/with-frameworks")
        from langfuse import Langfuse
        from opentelemetry.sdk.trace import TracerProvider

        from tests.fakes import langfuse as fake

        self.fake = fake.Langfuse().__enter__()
        self._provider = TracerProvider(shutdown_on_exit=False)
        keys = {"public_key": self.fake.public_key, "secret_key": fake.SECRET}
        self.sdk = Langfuse(
            base_url=self.fake.url, tracer_provider=self._provider, flush_interval=0.05, **keys
        )
        self.connect(url=self.fake.url, **keys)

    def trace(self, user, text="Hello", session=None, trace_id=None, flush=True, **more):
        """A span and a generation in it. Returns the trace's ID."""
        from langfuse import propagate_attributes

        context = {"trace_id": trace_id} if trace_id else None
        with (
            self.sdk.start_as_current_observation(name="turn", trace_context=context, **more) as span,
            propagate_attributes(user_id=user, session_id=session),
        ):
            messages = [{"role": "user", "content": text}]
            span.start_observation(name="reply", as_type="generation", input=messages, output="Noted").end()
        if flush:
            self.sdk.flush()
        return span.trace_id

    def score(self, comment, **subject):
        self.sdk.create_score(name="helpful", value=1, comment=comment, **subject)
        self.sdk.flush()

    def put(self, identifier, text, count):
        for _ in range(count):
            self.trace(identifier.removeprefix("user:"), text, flush=False)
        self.sdk.flush()

    def put_unowned(self, name, text):
        self.trace(None, text)

    def count(self, identifier):
        return len(self._traces(identifier))

    def rows_with(self, text):
        fake = self.fake
        return sum(text in str(row) for row in [*fake.observations, *fake.scores, *fake.dataset_items])

    def holds(self, text):
        return bool(self.rows_with(text))

    def backdate(self, identifier, moment):
        traces = self._traces(identifier)
        for row in (row for row in self.fake.observations if row["traceId"] in traces):
            row.update(dict.fromkeys(["startTime", "endTime", "createdAt", "updatedAt"], timestamp(moment)))

    def library_delete(self, identifier):
        """The SDK has no delete for a user: list their observations, and delete those traces."""
        traces, cursor = set(), None
        while True:
            page = self.sdk.api.observations.get_many(user_id=identifier.removeprefix("user:"), cursor=cursor)
            traces.update(row.trace_id for row in page.data)
            if not (cursor := page.meta.cursor):
                break
        self.sdk.api.trace.delete_multiple(trace_ids=sorted(traces))

    def stop(self):
        self.sdk.shutdown()
        self._provider.shutdown()
        super().stop()

    def _traces(self, identifier):
        return {
            row["traceId"]
            for row in self.fake.observations
            if row["userId"] == identifier.removeprefix("user:")
        }
