"""Count the requests received in a period, and how they ended."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from console.audit.actors import Actor
from console.desk import reports
from console.management import shell, terminal


def _day(flag: str, help: str) -> Any:
    return typer.Option(flag, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=help)


class Command(shell.Base):
    help = __doc__

    @shell.answers
    def handle(
        self,
        actor: Actor,
        since: Annotated[datetime | None, _day("--from", "The first day of receipt.")] = None,
        until: Annotated[datetime | None, _day("--to", "The last day of receipt.")] = None,
        output: Annotated[
            Path | None,
            typer.Option("--output", "-o", metavar="FILE", help="Write CSV here, or - for standard output."),
        ] = None,
        requests: Annotated[
            bool, typer.Option("--requests", help="Write a row for each request, not the figures.")
        ] = False,
        sample: Annotated[
            int | None,
            typer.Option(metavar="SEED", min=0, help="Write only the audit sample that this number draws."),
        ] = None,
    ) -> terminal.Answer:
        if (requests or sample is not None) and not output:
            raise typer.BadParameter(
                "--requests and --sample write CSV. Give --output FILE, or - for standard output."
            )
        first, last = (day.date() if day else None for day in (since, until))
        report = reports.period(actor=actor, since=first, until=last)
        data = {
            "from": first,
            "to": last,
            "time_zone": actor.workspace.time_zone,
            "total": report.total,
            "months": [{"month": f"{month:%Y-%m}", **figures} for month, figures in report.months.items()],
            "kinds": [{"kind": kind, **figures} for kind, figures in report.kinds.items()],
        }
        if output:
            lines = report.requests_csv() if requests else report.figures_csv()
            with terminal.writing(output) as stream:
                stream.writelines(lines if sample is None else report.sample_csv(sample))
            return terminal.Answer(data | {"output": str(output)}, f"Wrote {output}.")
        labels = [label for label, _ in reports.FIGURES.values()]
        table = terminal.table(
            ["", *labels], ([name, *figures.values()] for _, name, figures in report.lines())
        )
        return terminal.Answer(
            data, table, *(f"{label}: {meaning}" for label, meaning in reports.FIGURES.values())
        )
