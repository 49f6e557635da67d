import pytest

from kon.text.redact import redact, redact_content, redact_message
from kon.text.strings import REDACTED

FILL = "a1B2c3D4" * 5  # joined to its prefix at run time, so that no scanner takes this for a leak
PREFIXES = ("sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "ghp_", "github_pat_", "glpat-")


@pytest.mark.parametrize(
    "secret",
    [
        *(prefix + FILL for prefix in (*PREFIXES, "xoxb-", "hf_", "gsk_", "whsec_", "ya29.")),
        *("AKIA" + FILL[:16].upper(), "AIza" + FILL[:35], f"eyJ{FILL}.eyJ{FILL}.{FILL}"),
    ],
)
def test_a_credential_with_a_known_shape(secret):
    assert redact(f"Use `{secret}`, or {secret}.") == f"Use `{REDACTED}`, or {REDACTED}."


@pytest.mark.parametrize(
    "form",
    [
        *("postgres://app:{}@db/shop", "DB_PASSWORD={}", 'api_key = "{}"', "client_secret: {}"),
        *('"token": "{}",', "Authorization: Bearer {}", "Authorization: Basic {}", "token => '{}'"),
        *("AWS_SECRET_ACCESS_KEY={}", "https://hooks.slack.com/services/{}", "AccountKey={};"),
        'token = "https://me:{}@host"',
    ],
)
def test_a_credential_by_where_it_stands(form):
    assert redact(form.format(FILL)) == form.format(REDACTED)


def test_a_quoted_password_may_hold_anything():
    assert redact("password = 'P@ss.w0rd$(x)'") == f"password = '{REDACTED}'"


@pytest.mark.parametrize("end", ["-----END RSA PRIVATE KEY-----", FILL])
def test_a_private_key_goes_and_lines_keep_their_numbers(end):
    key = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", FILL, FILL, end])
    assert redact(f"a\n{key}\nb") == f"a\n{REDACTED}\n\n\n\nb"


@pytest.mark.parametrize(
    "text",
    [
        *("token = read_token", "f(token=read_token,timeout=5)", "token = oauth2_token"),
        *("secret: Ed25519PrivateKey", "token: Uint8Array", "api_key=S3_API_KEY", "max_token=4096"),
        *("token = base64encode(x)", 'password = os.environ["PASSWORD1"]', "token = config2.token"),
        *('password: "${DB_PASSWORD1}"', "postgres://app:${PASSWORD}@db", "http://localhost:8080"),
        *("The token: expires after 24 hours.", "risk-assessment-of-the-whole-thing", FILL),
        *("Bearer authentication is used", "`src/token.py:10`", 'token = "https://a.b/oauth2/t"'),
    ],
)
def test_code_and_prose_are_left_alone(text):
    assert redact(text) == text


def test_known_values():
    environ = {"MINE": "hunter-two", "EMPTY_KEY": ""}
    assert redact_message("a hunter-two b", environ, ["MINE"]) == f"a {REDACTED} b"


@pytest.mark.parametrize(
    "value", ["argon2id", "base64url-encoded", "'sha256-hashed'", "256-bit-random", "PBKDF2-HMAC"]
)
def test_a_technical_term_is_no_password(value):
    assert redact(f"Each password: {value}, not SHA-1.") == f"Each password: {value}, not SHA-1."


@pytest.mark.parametrize(
    "value", ["hunter2000", "Summer-2024", "sha256-x7Kq92Lm", "correct-horse-4"]
)
def test_a_weak_password_is_one(value):
    assert redact(f"password: {value}") == f"password: {REDACTED}"


def test_a_variable_of_plain_words_is_a_secret_only_by_a_telling_name():
    text = "The price-lookups table."
    assert redact_content(text, {"CACHE_KEY": "price-lookups"}, ()) == text
    for name in ("API_KEY", "DB_PASSWORD", "MINE"):
        assert redact_content(text, {name: "price-lookups"}, ["MINE"]) == f"The {REDACTED} table."
