"""Separate roles argue out a design, and the argument stays in the repository.

The names in `__all__` are the public API, and every submodule is private.
"""

__version__ = "0.3.0"
__all__ = [
    "Attention",
    "Challenge",
    "Commitment",
    "Debate",
    "Decision",
    "Finding",
    "KonError",
    "Motion",
    "Turn",
    "Verification",
    "add_rules",
    "attention",
    "check",
    "read",
    "run",
    "verify",
    "waive",
]

TYPE_CHECKING = False  # every command imports this file, so it imports nothing, not even typing
if TYPE_CHECKING:
    from kon.errors import KonError
    from kon.protocols.base import Motion
    from kon.public import (
        Attention,
        Challenge,
        Commitment,
        Debate,
        Decision,
        Turn,
        Verification,
        add_rules,
        attention,
        check,
        read,
        run,
        verify,
        waive,
    )
    from kon.record.finding import Finding
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'kon' has no attribute '{name}'")
        from importlib import import_module

        return getattr(import_module("kon.public"), name)

    def __dir__():
        return [*__all__, "__version__"]
