"""The forms that a seat's reply can take, each a subclass of `Form`.

To add one, write its class, list it here, and write its prompt as `templates/NAME.j2`.
`accept.py` validates a reply in any form, and turns a model's JSON into one.
"""

from kon.forms import base, challenges, options, plan, verification
from kon.forms.base import Form

# A protocol puts the name in `Ask.form`. Scripts see it too.
FORMS: dict[str, type[Form]] = {
    "exploration": base.Exploration,
    "plan": plan.Draft,
    "phased-plan": plan.PhasedDraft,
    "revision": plan.Revision,
    "challenges": challenges.Challenges,
    "report": challenges.Report,
    "responses": plan.Responses,
    "position": options.Position,
    "ruling": options.Judgement,
    "argument": options.Argument,
    "synthesis": options.Synthesis,
    "verification": verification.Verification,
}
