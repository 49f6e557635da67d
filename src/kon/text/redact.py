"""Keeping credentials out of prompts, records and error messages."""

import re
from collections.abc import Callable, Collection, Mapping

from kon.errors import notify
from kon.text.strings import REDACTED, printable

_TOKENS = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:[\w+/=:,\s\\]|-(?!----))*+-----END [A-Z ]{0,50}-----|(?:\s+[\w+/=]{16,})*)"
    r"|(?<![A-Za-z0-9])(?:"
    r"sk-(?:ant|proj|svcacct|or)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}|[sr]k_(?:live|test)_\w{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|glpat-[\w-]{20,}"
    r"|xox[abeprs]-[\w-]{10,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{36}"
    r"|(?:gsk_|xai-|whsec_|shpat_|dop_v1_)[A-Za-z0-9]{30,}|ya29\.[\w-]{30,}|xapp-\d-[\w-]{20,}"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{30,}"
    r"|pypi-[\w-]{50,}|SG\.[\w-]{20,}\.[\w-]{20,}|(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"
)
# A value is a secret by where it stands. It needs a digit, so that `token = read_token` stays.
_VALUES = re.compile(
    r"(?=[:abpst])(?:"  # how each kind starts; to test that first is three times as fast
    r"(://[^\s:/@]{0,100}:)(?![$<{%\[])[^\s/@]{3,200}(?=@)"
    r"|(\bBearer (?=[\w.~+/-]{0,200}\d)|\bAuthorization[\"']?: [\"']?Basic )[\w.~+/-]{16,}=*"
    r"|((?:password|passwd|passphrase|secret|token|(?:api|access|secret|private|account)[_-]?key)"
    r"[\"']?[ \t]{0,4}(?::=|=>|[:=])[ \t]{0,4})"
    r"(?:([\"'])(?![$<{%\[]|\w{1,12}://)([^\s\"'`]{8,400})(?=[\"'])|[\"']?([\w+/=!@#%^&*~-]{8,}+)([(\[]|\.\w)?)"
    r")",
    re.IGNORECASE,
)
# `oauth2_token`, `S3_API_KEY`, `Uint8Array`
_NAME = re.compile(
    r"(?:[a-z]+\d{0,3}_)+[a-z]+|(?:[A-Z]+\d{0,3}_)+[A-Z]+"
    r"|[A-Za-z]{1,12}\d{1,5}(?:[A-Z][a-z]{2,})+"
)
# `argon2id`, `base64url-encoded`, `256-bit`: words and technical terms, with at least one term.
_TERM = re.compile(
    r"argon2(?:id?|d)?|base(?:16|32|58|62|64|85)(?:url)?|sha-?(?:1|2|3|224|256|384|512)|md[45]"
    r"|pbkdf2|blake(?:2[bs]?|3)|x?chacha20|poly1305|(?:aes|rsa|[hrep]s|u?int|crc|(?:var)?char|bytes"
    r"|utf)-?(?:8|16|32|64|128|192|255|256|384|512|2048|4096)|(?:ed|x|curve)25519|x509|pkcs\d\d?"
    r"|(?:oauth|fido|ipv|uuidv?|saml|http|v)\d(?!\d)|auth0|k8s|[23]fa|(?:rfc|iso)-?\d{3,5}"
    r"|\d{1,4}[-_]?(?:bit|byte|char|character|digit|second|minute|hour|day)s?",
    re.IGNORECASE,
)
_WORD = rf"(?:(?i:{_TERM.pattern})|[A-Z]?[a-z]{{1,14}}|[A-Z]{{1,14}})"
_WORDS = re.compile(rf"(?:(?>{_WORD}[-_/+:.])){{0,8}}{_WORD}[!*]*")
_HINTS = ("://", "bearer ", "basic ", "pass", "secret", "token", "key")

# A variable's name that marks its value as a secret, and a value that is no path or plain word.
_SECRET_NAME = re.compile(r"KEY$|TOKEN$|SECRET|PASSW", re.IGNORECASE)
# Without one of these in its name, a variable whose value is plain words holds a label.
_CREDENTIAL = re.compile(
    r"API|ACCESS|SECRET|PRIVATE|MASTER|SIGN|CRYPT|LICEN|AUTH|TOKEN|PASS", re.IGNORECASE
)
_SECRET_VALUE = re.compile(r"[^\s/]\S{11,}")
# An error message loses little by a false alarm, so it is held to wider tests than code is.
_SUSPECT_NAME = re.compile(rf"KEY|{_SECRET_NAME.pattern}", re.IGNORECASE)
_SUSPECT_SHAPE = re.compile(r"\bsk-[\w*-]+|(?<=Bearer )[\w.~+/=-]{12,}|(?<=://)[^/\s]+(?=@)")
_SHORTEST_SUSPECT = 8  # below this it is a placeholder such as "local", and an ordinary word


def redact_content(text: str, environ: Mapping[str, str], key_names: Collection[str]) -> str:
    """Code or a reply, less credentials of a known shape and those that `environ` holds.

    `key_names` are variables that hold a key whatever they are called. Each credential gets a
    notice, which says which one it was and does not give it away.
    """
    # A colour code beside a key would hide it here, and is dropped when the text is written.
    plain = "\r".join(map(printable, text.split("\r")))
    redacted = plain
    for name, value in environ.items():
        if _holds_secret(name, value, name in key_names) and value in redacted:
            _tell(f"the value of ${name}")
            redacted = redacted.replace(value, REDACTED)
    redacted = redact(redacted, _tell)
    return text if redacted == plain else redacted


def _tell(what: str) -> None:
    notify(f"Warning: {REDACTED} takes the place of what looks like a credential: {what}.")


def _holds_secret(name: str, value: str, is_key: bool) -> bool:
    if not (is_key or _SECRET_NAME.search(name)) or not _SECRET_VALUE.fullmatch(value):
        return False
    is_label = _WORDS.fullmatch(value) and not value.isalpha()
    return bool(is_key or _CREDENTIAL.search(name) or not is_label)


def redact_message(text: str, environ: Mapping[str, str], key_names: Collection[str]) -> str:
    """What a server or a program said, as one line with nothing in it that may be a key."""
    suspects = [
        value.strip()
        for name, value in environ.items()
        if name in key_names or _SUSPECT_NAME.search(name)
    ]
    text = printable(text)
    for value in sorted(suspects, key=len, reverse=True):  # one key may be the start of another
        if len(value) >= _SHORTEST_SUSPECT:
            text = text.replace(value, REDACTED)
    return " ".join(_SUSPECT_SHAPE.sub(REDACTED, redact(text)).split())


def redact(text: str, tell: Callable[[str], object] = str) -> str:
    """The text with each credential replaced. Lines keep their numbers."""

    def without_token(match: re.Match[str]) -> str:
        start = match[0][:4]
        tell("a private key" if start == "----" else f"a key that starts with `{start}`")
        return REDACTED + "\n" * match[0].count("\n")

    def without_value(match: re.Match[str]) -> str:
        value = match[5] or match[6]
        if value:  # what follows `password:` and the like may be code or ordinary words
            mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
            is_code = match[7] or (match[6] and _NAME.fullmatch(value))
            if not mixed or is_code or _WORDS.fullmatch(value):
                return match[0]
        label = match[1] or match[2] or match[3]
        tell("the password in an address" if match[1] else f"the value after `{label.strip()}`")
        return (match[0].removesuffix(value) if value else label) + REDACTED

    text = _TOKENS.sub(without_token, text)
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return text
    return _VALUES.sub(without_value, text)
