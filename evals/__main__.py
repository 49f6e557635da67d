"""Put the cases to a model, or hand them out as files, and print the figures."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import click

from evals import folder, live
from evals.cases import ARMS, Case, cases
from evals.figures import tables
from evals.reviews import Results
from kon.errors import KonError
from kon.storage.config import load_config

FOLDER = click.Path(file_okay=False, path_type=Path)
note = partial(click.echo, err=True)


@click.command()
@click.option("--model", metavar="SEAT", help="Ask this model. The default is local.")
@click.option("--hand-out", type=FOLDER, help="Write each prompt as NAME.prompt.md.")
@click.option("--score", type=FOLDER, help="Score each NAME.reply.md.")
@click.option("--limit", type=click.IntRange(min=2), help="The most prompts, at two for a case.")
@click.option("--case", "names", multiple=True, metavar="NAME", help="Take only these cases.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Keep every review.")
def main(
    model: str | None,
    hand_out: Path | None,
    score: Path | None,
    limit: int | None,
    names: tuple[str, ...],
    out: Path | None,
) -> None:
    """Measure what the challenger and the Verifier find, beside a one-line prompt."""
    if sum(map(bool, (model, hand_out, score))) > 1:
        raise click.UsageError("Give only one of --model, --hand-out and --score.")
    if model and model.startswith("manual"):
        raise click.UsageError("The seat must be a model. To answer by hand, use --hand-out.")
    if score and (limit or names):
        raise click.UsageError("--score takes every prompt in the folder: drop --limit and --case.")
    chosen = _choose(names, limit)
    try:
        if hand_out:
            click.echo("\n".join(map(str, folder.hand_out(chosen, hand_out))))
            note("Answer each in a fresh context, and save the reply beside it as NAME.reply.md.")
            note(f'Then run: make eval FLAGS="--score {hand_out}"')
        elif score:
            _report(folder.collect(score), out)
        else:
            _report(_ask(chosen, model or "local", out), out)
    except (KonError, OSError) as error:
        raise click.ClickException(str(error)) from None


def _choose(names: tuple[str, ...], limit: int | None) -> list[Case]:
    known = {case.name: case for case in cases()}
    for name in names:
        if name not in known:
            raise click.UsageError(f"There is no case '{name}'. Take one of: {', '.join(known)}.")
    chosen = [case for case in known.values() if not names or case.name in names]
    if limit:
        return chosen[: limit // len(ARMS)]
    return chosen


def _ask(chosen: list[Case], model: str, out: Path | None) -> Results:
    results: Results = {}
    access = replace(load_config(None), notify=note)
    for case, reviews in zip(chosen, live.ask_each(chosen, model, access), strict=True):
        results[case.name] = reviews
        note(f"{len(results)}/{len(chosen)} {case.name}")
        _keep(results, out)  # a long run may be cut short
    return results


def _report(results: Results, out: Path | None) -> None:
    for name, reviews in results.items():
        for arm, review in reviews.items():
            if review.refused:
                note(f"Refused ({name}, {arm}): {review.refused}")
    click.echo("\n\n".join(tables(results)))
    _keep(results, out)


def _keep(results: Results, out: Path | None) -> None:
    if out:
        out.write_text(json.dumps(results, indent=1, default=asdict) + "\n")


if __name__ == "__main__":
    main()
