"""One person's search of one source. As a program, it is what the search's benchmark weighs."""

import sys

import django

PROGRAM = [sys.executable, "-m", __name__]


def prepared(source):
    """Returns the search, ready to run. It follows a quick look-up, which takes no pass over the source."""
    from memory.models import Workspace
    from memory.sources import mentions, registry
    from memory.sources.survey import Survey
    from memory.store.subjects import resolve
    from tests.benchmarks import messages

    workspace, [terms] = Workspace.objects.get(), messages.people(1)
    survey = Survey(workspace, resolve(workspace, terms.ids), quick=True)
    holding = survey.ask_one(registry.named(workspace, source))
    return lambda: mentions.run([mentions.Search(survey, holding, terms.sure)])[0]


if __name__ == "__main__":
    django.setup()
    prepared(sys.argv[1])()
