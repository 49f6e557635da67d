"""Where keys and addresses come from, who is given them, and what to suggest if there are none."""

import os
import re
import sys
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from kon.errors import ModelError, install_line
from kon.providers.base import Access
from kon.providers.table import APIS, EXTRAS, PROVIDERS, Agent, Provider, agents, key_variables
from kon.text.redact import redact_message

_ANTHROPIC_LOGINS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")
ANY_WAY = " Any one of these will do:"

# What any program needs: paths, home, locale, proxy and certificates. The session's bus leads to
# the keyring that may hold a login, and a version manager's home to the program itself.
BASIC_VARIABLES = """
    PATH HOME USER LOGNAME SHELL TERM TMPDIR TEMP TMP XDG_* DBUS_SESSION_BUS_ADDRESS
    LD_LIBRARY_PATH DYLD_LIBRARY_PATH VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
    LANG LANGUAGE LC_* TZ
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_USE_ENV_PROXY
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA REQUESTS_CA_BUNDLE
    CURL_CA_BUNDLE NIX_SSL_CERT_FILE
    DO_NOT_TRACK DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER NO_BROWSER
    APPDATA LOCALAPPDATA USERPROFILE USERNAME HOMEDRIVE HOMEPATH PATHEXT COMSPEC SYSTEMROOT
    SYSTEMDRIVE WINDIR PROGRAMDATA PROGRAMFILES* PROCESSOR_ARCHITECTURE WSL_DISTRO_NAME WSL_INTEROP
"""


def variables_named(patterns: str) -> dict[str, str]:
    """The part of the environment that these names match, in any case. `*` is any letters."""
    wanted = patterns.upper().split()
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in wanted)
    }


def key_name(provider: Provider, access: Access) -> str:
    """The environment variable that holds the provider's key."""
    if named := access.key_names.get(provider.name):
        return named
    if os.environ.get(provider.other_key_variable) and not os.environ.get(provider.key_variable):
        return provider.other_key_variable
    return provider.key_variable


def api_key(provider: Provider, access: Access) -> str:
    """The provider's key; empty if it is not set."""
    return os.environ.get(key_name(provider, access), "").strip()


def base_url(provider: Provider, access: Access) -> str:
    """The server that the user chose; empty for the provider's own service."""
    url = os.environ.get(provider.url_variable)
    if url and provider.url_variable == "OLLAMA_HOST":
        # That is also where Ollama listens, so it may lack a scheme, a host or a port.
        url = url.strip().rstrip("/").removesuffix("/v1")
        if "://" not in url:
            url = f"http://{url}" if re.search(r":\d+$", url) else f"http://{url}:11434"
        return re.sub(r"://(0\.0\.0\.0)?(?=:|$)", "://127.0.0.1", url) + "/v1"
    return url or access.base_urls.get(provider.name, "")


def missing_variables(provider: Provider, access: Access) -> list[str]:
    """The settings, such as a cloud's region, that the provider needs and does not have."""
    return [
        choices[0]
        for choices in provider.needs_variables
        if not any(map(os.environ.get, choices))
        and not (provider.url_variable in choices and base_url(provider, access))
    ]


def login(provider: Provider, access: Access) -> str:
    """What the provider's SDK would sign in with in place of a key; empty if it has nothing."""
    if provider.name in access.key_names:
        return ""
    if provider.name == "anthropic" and _has_anthropic_login():
        return "a token or a profile of the Anthropic SDK"
    return provider.own_login


def _has_anthropic_login() -> bool:
    """Whether the Anthropic SDK would find a token or a profile. Asking it takes two seconds."""
    if any(map(os.environ.get, _ANTHROPIC_LOGINS)):
        return True
    usual = "~/.config/anthropic"
    if sys.platform == "win32":
        usual = "~/AppData/Roaming/Anthropic"
    folder = Path(os.path.expanduser(os.environ.get("ANTHROPIC_CONFIG_DIR") or usual))  # noqa: PTH111
    return (folder / "active_config").is_file() or (folder / "configs/default.json").is_file()


def has_credentials(provider: Provider, access: Access) -> bool:
    """Whether a call is worth trying."""
    if not key_name(provider, access) or api_key(provider, access) or login(provider, access):
        return True
    # A server of the user's own may want no key, unless they have named one for it.
    may_be_keyless = provider.name in APIS and provider.name not in access.key_names
    return may_be_keyless and bool(base_url(provider, access))


def credentials_fault(provider: Provider, access: Access) -> ModelError:
    """The error for a provider that has no key."""
    variable = key_name(provider, access)
    summary = f"There are no credentials for {provider.name}: {variable} is not set."
    if provider.name not in APIS:  # it was chosen on purpose, so no other is suggested
        return ModelError(f"{summary} Run: export {variable}=...")
    return ModelError("\n  ".join([summary + ANY_WAY, *ways_forward(access)]))


def ways_forward(access: Access) -> list[str]:
    """Shell lines, any one of which gives kon a model."""
    ways = [f"export {key_name(PROVIDERS['anthropic'], access)}=...  # Claude, with an API key"]
    for agent in agents(access).values():
        if agent.path:
            ways.append(f"{way_to(agent)}  # the agent that you have installed")
        elif agent.lacks_adapter:
            ways.append(f"{way_to(agent)}  # your agent, with its adapter")
    server = "export KON_MODEL=openai OPENAI_BASE_URL=http://localhost:11434/v1"
    return [
        *ways,
        f"{_install('openai')}{server}  # Ollama, or any OpenAI-compatible server",
        f"{_install('local')}export KON_MODEL=local  # a small model, to try kon",
        "export KON_MODEL=manual  # you, or your agent, write the turns",
    ]


def way_to(agent: Agent) -> str:
    """The shell line that seats an agent which is installed, or else what would install it."""
    line = _install("agents")
    if agent.lacks_adapter:
        line += f"{agent.remedy} && "
    elif not agent.path:
        return agent.remedy
    return f"{line}export KON_MODEL={agent.name}"


def _install(extra: str) -> str:
    """The start of a shell line that installs an extra; empty if it is installed."""
    return "" if has_extra(extra) else f"{install_line(extra)} && "


def has_extra(name: str) -> bool:
    """Whether an optional extra is installed."""
    try:
        return all(map(find_spec, EXTRAS.get(name, ())))
    except ModuleNotFoundError:  # the package that would hold the module is missing too
        return False


def scrub(text: str, access: Access) -> str:
    """Make what a server or a program said safe to show: one line, with no key in it."""
    return redact_message(text, os.environ, key_variables(access.key_names))
