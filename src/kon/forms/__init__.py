"""The forms that a seat's reply can take, each described by one `Form`.

To add one, define a `Form`, list it here, and write its prompt as `templates/NAME.j2`.
`accept.py` validates a reply in any form, and turns a model's JSON into one.
"""

from kon.forms import base, challenges, options, plan, verification
from kon.forms.base import Form

FORMS: dict[str, Form] = {
    form.name: form
    for form in (
        base.EXPLORATION,
        plan.PLAN,
        plan.PHASED_PLAN,
        plan.REVISION,
        challenges.CHALLENGES,
        challenges.REPORT,
        plan.RESPONSES,
        options.POSITION,
        options.RULING,
        options.ARGUMENT,
        options.SYNTHESIS,
        verification.VERIFICATION,
    )
}
