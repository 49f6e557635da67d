"""Turning a request for a debate into the settings of its record. A wrong request costs no call."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kon import providers
from kon.errors import UsageError
from kon.protocols.base import Motion, ignored_fields_warning, protocol_named
from kon.protocols.seats import EFFORTS, Seating, nearest, parse_seat, require_distinct
from kon.record.format import PROTOCOL_FORMATS
from kon.record.model import Seat, Settings
from kon.runner.pool import access_for, runs_here
from kon.storage.config import REPOSITORY_FILE, Config, user_file

_LIGHT_MODEL = re.compile(r"haiku|-(mini|nano)\b|flash-lite")


def seat_from(spec: str, config: Config) -> Seat:
    """Parse a seat, and name its model in full, so that the record says what really ran."""
    known = providers.providers(access_for(config))
    seat = parse_seat(spec, known)
    if seat.manual:
        return seat
    model = known[seat.provider].full_name(seat.model_name)
    return replace(seat, model=f"{seat.provider}:{model}".removesuffix(":"))


def default_seat(config: Config) -> Seat:
    """Return the seat that the config's `model` gives, unless a repository chose a program."""
    seat = seat_from(config.model, config)
    if runs_here(seat, config) and config.origins.get("model") == REPOSITORY_FILE:
        raise UsageError(
            f"{REPOSITORY_FILE} chooses {seat.model}, and a repository cannot start a program on "
            f"your machine. If you want it, add --model {seat.model}, or set it in {user_file()}."
        )
    return seat


def settings_for(motion: Motion, config: Config, roles: Sequence[str]) -> Settings:
    """Return the front matter that the flags decide. `roles` are the personas that exist."""
    protocol = protocol_named(motion.protocol)
    if motion.effort not in (None, *EFFORTS):
        raise UsageError(f"--effort is one of {', '.join(EFFORTS)}.")
    settings = protocol.settings(motion, seating_for(motion, config))
    for seat in settings.seats:
        if seat.role and seat.role not in roles:
            raise UsageError(f"There is no role '{seat.role}'. {nearest(seat.role, roles)}")
    require_distinct([seat.name for seat in settings.seats], "seats are named")
    return replace(settings, yolo=motion.yolo, commit=motion.commit)


def hints(motion: Motion, settings: Settings) -> list[str]:
    """Return the warnings and advice to show before the debate begins."""
    found = []
    if warning := ignored_fields_warning(motion):
        found.append(f"Warning: {warning}")
    judges = {judge for name in PROTOCOL_FORMATS for judge in protocol_named(name).judges}
    for seat in settings.seats:
        if seat.name not in judges and _LIGHT_MODEL.search(seat.model):
            found.append(
                f"Warning: {seat.model} is a light model. A weak case loses for the wrong reason."
            )
            break
    return found + protocol_named(motion.protocol).hints(motion)


def seating_for(motion: Motion, config: Config) -> Seating:
    """Return what a protocol needs in order to fill its seats."""

    def seat_for(spec: str | None) -> Seat:
        named = spec or motion.model
        seat = seat_from(named, config) if named else default_seat(config)
        return replace(seat, effort=seat.effort or motion.effort or "")

    return Seating(
        seat_for,
        panels=config.panels,
        max_rounds=config.max_debate_rounds,
        stall_tolerance=config.stall_tolerance,
        on_budget=config.default_on_budget,
    )
