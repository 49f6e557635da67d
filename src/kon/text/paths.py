"""Telling a file's name from an address or a version, by its spelling alone."""

import re

_ENDINGS = frozenset(
    """
    py pyi pyx ipynb js jsx mjs cjs ts tsx mts cts vue svelte astro html htm css scss sass less
    c h cc cpp cxx hh hpp cu m mm cs fs vb go rs zig nim java kt kts scala groovy gradle clj cljs
    swift dart rb rake erb haml php pl pm lua r jl hs elm ml mli ex exs erl hrl el lisp scm sol asm
    f90 sh bash zsh fish ps1 bat cmd sql graphql gql proto thrift prisma tf tfvars hcl nix bzl bazel
    cmake mk json jsonc jsonl yaml yml toml ini cfg conf properties xml csproj plist lock csv tsv
    md mdx rst adoc txt tex j2 jinja tmpl tpl hbs twig cshtml razor feature
    """.split()  # noqa: SIM905
)
_NAMES = ("Makefile", "Dockerfile", "Jenkinsfile", "Gemfile", "Rakefile", "go.mod", ".gitignore")
# `Node.js:20` is a version.
_PRODUCT = re.compile(
    r"(node|next|nuxt|vue|react|angular|ember|backbone|express|nest|three|d3|chart|alpine)\.js",
    re.IGNORECASE,
)
# These endings are also those of countries' domains: `docs.rs:443` is an address.
_HOST = re.compile(r"[a-z\d.-]+\.(cc|md|mk|ml|mm|pl|pm|rs|sh|tf|com\.py)")
_WEB_PORTS = (443, 3000, 8000, 8080, 8443)
_ELSEWHERE = re.compile(
    r"/|~|\.\./|[a-z\d.-]+\.(?:com|org|net|io|dev|in)/"
    r"|(?:.*/)?(?:node_modules|site-packages|dist-packages|\.?venv|python3[.\d]*)/"
)


def looks_like_file(path: str, number: int = 0) -> bool:
    """Whether `path:number` can only mean a line of a file, and not a port or a version."""
    name = path.rpartition("/")[2]
    if re.search(r"[\s=*]", path) or _PRODUCT.fullmatch(path):
        return False
    if number in _WEB_PORTS and _HOST.fullmatch(path):
        return False
    stem, _, ending = name.rpartition(".")
    return name in _NAMES or (bool(stem) and ending.lower() in _ENDINGS)


def is_elsewhere(path: str) -> bool:
    """Whether a path leads out of the repository, or into a dependency that is installed in it."""
    return _ELSEWHERE.match(path) is not None
