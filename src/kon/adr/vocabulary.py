"""What an ADR is, and the words that ADRs use for their parts and their status."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from kon.proof import Commitment

AdrStatus = Literal["proposed", "accepted", "rejected", "deprecated", "superseded", "unknown"]


@dataclass(frozen=True)
class Adr:
    """What one Architecture Decision Record states, as plain text."""

    path: str
    title: str
    number: int | None = None
    status: AdrStatus = "unknown"
    date: str | None = None  # YYYY-MM-DD or YYYY-MM
    deciders: tuple[str, ...] = ()
    decision: str = ""
    in_full: str = field(default="", compare=False)  # all that `decision` is the opening of
    alternatives: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()  # as written, but links are made relative to the repository
    files: tuple[str, ...] = ()  # the paths and globs that its front matter says it governs
    debate: str | None = None  # the ID of the kon record that it was exported from
    supersedes_refs: tuple[str, ...] = ()  # link targets, file names or numbers, unresolved
    superseded_by_refs: tuple[str, ...] = ()
    successors: tuple[str, ...] = ()  # paths, set by `supersession.link`
    needs_peers: bool = False  # it is an ADR only if numbered ones stand beside it


# The words that ADRs use for their parts and their status, in several languages.

_LABELS = {
    "status": """status, state, current status, decision status, adr status, statut, état,
        estado, estatus, stato, situação, tila, stav, durum, статус, состояние, ステータス,
        状態, 状态, 狀態, 상태""",
    "stage": "stage, rfc stage",
    "date": """date, decision date, date of decision, date decided, decided, decided on, datum,
        fecha, data, dato, päivämäärä, tarih, date de décision, дата, 日付, 決定日, 日期, 날짜,
        일자""",
    "approved": "accepted, approved, date accepted, accepted on, approved on, accepted date",
    "dated": """created, created at, created on, date created, creation date, proposed,
        date proposed, published, start date, written, erstellt, 作成日, 작성일""",
    "updated": "updated, last updated, last update, last modified, modified, updated at",
    "changelog": "changelog, change log, history, revision history, status history",
    "deciders": """deciders, decider, decision makers, decision maker, decided by, approved by,
        approvers, entscheider, décideurs, décideur, decisores, decisori, 決定者, 决策者""",
    "title": "title, titel, titre, título, titolo, название, タイトル, 标题, 제목",
    "supersedes": """supersedes, supercedes, supersede, replaces, obsoletes, ersetzt, remplace,
        reemplaza a, sustituye a, substitui, sostituisce, vervangt, заменяет, 取代""",
    "superseded by": """superseded by, superceded by, supersededby, superseded, replaced by,
        obsoleted by, ersetzt durch, remplacé par, reemplazado por, substituído por""",
    "context": """context, context and problem statement, problem, problem statement,
        background, question, issue, motivation, kontext, kontext und problemstellung, contexte,
        contexto, contesto, contexte et définition du problème, kontekst, bakgrunn, bakgrund,
        контекст, コンテキスト, 背景, 文脈, 上下文, 배경, 맥락""",
    "decision": """decision, decisions, the decision, decision outcome, outcome, chosen option,
        chosen solution, proposed decision, final decision, decision and rationale, resolution,
        entscheidung, ergebnis der entscheidung, résultat de la décision, decisão, decisione,
        besluit, beslissing, beslut, beslutning, decyzja, päätös, karar, решение, 決定,
        決定事項, 判断, 决定, 决策, 결정""",
    "proposal": """proposal, proposed solution, suggested solution, solution, proposed design,
        what, what changes, summary, abstract""",
    "options": """options, considered options, options considered, alternatives, other options,
        alternatives considered, considered alternatives, rejected alternatives,
        rejected options, alternative approaches, alternative solutions, alternatives rejected,
        optionen, alternativen, betrachtete optionen, alternatives considérées,
        options considérées, solutions étudiées, alternativas, alternativas consideradas,
        opciones consideradas, opções consideradas, alternatieven, альтернативы, варианты,
        代替案, 選択肢, 备选方案, 대안""",
    "consequences": """consequences, consequence, implications, konsequenzen, consecuencias,
        consequências, conseguenze, gevolgen, consequenties, konsekvenser, konsekwencje,
        последствия, 結果, 影響, 后果, 影响, 결과""",
    "risks": """risks, negative, negatives, negative consequences, cons, bad, drawbacks,
        downsides, disadvantages, trade offs, tradeoffs, accepted risks, risks accepted,
        risks and mitigations, risiken, nachteile, negativ, negative konsequenzen, risques,
        inconvénients, impacts négatifs, negativas, riesgos, riscos, rischi, риски, минусы,
        デメリット, リスク, 风险, 단점""",
    "benefits": """positive, positives, positive consequences, pros, good, benefits, advantages,
        neutral, positiv, vorteile, avantages, positivas, плюсы, メリット, 장점""",
}
_STATUSES: dict[AdrStatus, str] = {
    "proposed": """proposed, proposal, propose, draft, drafted, pending, in review,
        under review, review, rfc, open, wip, in progress, discussion, under consideration,
        submitted, provisional, tentative, experimental, trial, undecided, awaiting approval,
        awaiting review, vorgeschlagen, entwurf, offen, proposé, proposée, brouillon, en cours,
        en attente, propuesto, propuesta, borrador, pendiente, proposto, proposta, rascunho,
        bozza, voorgesteld, föreslagen, foreslått, utkast, proponowany, предложено, предложен,
        черновик, 提案, 下書き, 検討中, 草案, 提议, 承認待ち, 제안""",
    "accepted": """accepted, accept, approved, adopted, implemented, decided, agreed, active,
        final, merged, landed, shipped, released, ready for release, in effect, in force,
        settled, confirmed, resolved, locked, done, complete, completed, ratified, amended,
        akzeptiert, angenommen, beschlossen, entschieden, genehmigt, accepté, acceptée,
        approuvé, approuvée, adopté, adoptée, validé, validée, aceptado, aceptada, aprobado,
        aprobada, aceito, aceita, aceite, aprovado, aprovada, accettato, accettata, approvato,
        approvata, geaccepteerd, aanvaard, goedgekeurd, accepterad, godkänd, godkjent,
        akseptert, vedtatt, godkendt, zaakceptowany, zaakceptowana, hyväksytty, kabul edildi,
        принято, принят, утверждено, 承認, 採用, 採択, 受理, 決定, 接受, 采纳, 通过, 批准, 승인,
        채택, 수락""",
    "rejected": """rejected, declined, refused, withdrawn, abandoned, cancelled, canceled,
        abgelehnt, won't do, will not do, won't fix, wontfix, verworfen, rejeté, rejetée,
        refusé, refusée, rechazado, rechazada, rejeitado, rejeitada, rifiutato, afgewezen,
        avvist, odrzucony, отклонено, отклонен, 却下, 不採用, 拒绝, 거부, 기각""",
    "deprecated": """deprecated, obsolete, obsoleted, reverted, retired, revoked, reversed,
        outdated, discontinued, veraltet, déprécié, dépréciée, obsoleto, obsoleta, deprecado,
        depreciado, descontinuado, deprecato, verouderd, устарело, устарел, 非推奨, 廃止, 弃用,
        废弃, 폐기""",
    "superseded": """superseded, superceded, superseeded, replaced, ersetzt durch, abgelöst,
        remplacé par, remplacée, reemplazado, reemplazada, sustituido, sustituida, substituído,
        substituída, sostituito, sostituita, vervangen, erstattet, ersatt, zastąpiony, заменено,
        заменен, 置き換え, 置換, 取代, 대체""",
}
_HEDGED = re.compile(
    r"\b(?:not|no|never|be|if|until|once|when|yet|nicht|non|pas)(?: \w+)? ?$|[未不]$"
)
_ADRS_AS_SUCH = re.compile(
    r"(?<![a-z/])(?<!this )(?:m?adr|decision record)s?(?![a-z/]|\W{0,3}\d|:)", re.IGNORECASE
)
PARTLY = r"part(?:ly|ial\w*|iel\w*)|in part|parts? of|teilweise|parcial\w*|parzial\w*|частично|一部"


def fold(text: str) -> str:
    """Reduce text to lower-case words without accents or punctuation, one space apart."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters).casefold()))


def says_nothing(text: str) -> bool:
    """Whether a value is empty, or a stand-in such as "N/A" or "TBD"."""
    return fold(text) in ("", "n a", "none", "tbd")


_ROLE_OF = {fold(word): role for role, words in _LABELS.items() for word in words.split(",")}
_STATUS_OF = {fold(word): key for key, words in _STATUSES.items() for word in words.split(",")}


# Scripts from Hangul on attach their grammar to a word, so they have no word boundary.
_STATUS_WORD = re.compile(
    "|".join(
        word if word >= "\u1100" else rf"\b{word}\b"
        for word in sorted(_STATUS_OF, key=len, reverse=True)
    )
)


@lru_cache(maxsize=1024)
def role_of(label: str) -> str | None:
    """Name the part of an ADR that a heading or label stands for, as a key of `_LABELS`.

    `2. Décision (Decision)` gives "decision".
    """
    if len(label) > 60:
        return None
    for spelling in (label, *re.split("[/(（]", label)):
        if role := _ROLE_OF.get(fold(spelling).lstrip("0123456789 ")):
            return role
    return None


def speaks_of_adrs(text: str) -> bool:
    """Whether ADRs as such are the subject, as in a manual. "ADR 7" and "this ADR" are just one."""
    return bool(_ADRS_AS_SUCH.search(text))


def first_status(text: str) -> AdrStatus | None:
    """The first status that a line asserts. "Not accepted" and "partly superseded" are none."""
    words = fold(text[:300])
    for match in _STATUS_WORD.finditer(words):
        status = _STATUS_OF[match[0]]
        before, after = words[: match.start()], words[match.end() :]
        nearby = " ".join(before.split()[-2:] + after.split()[:2])
        is_partial = status == "superseded" and re.search(PARTLY, nearby)
        if not (is_partial or _HEDGED.search(before)):
            return status
    return None


def opening_status(text: str) -> AdrStatus | None:
    """Return the status that a line starts with, after any date or emoji."""
    match = _STATUS_WORD.match(fold(text[:300]).lstrip("0123456789 "))
    status = first_status(text)
    return status if match and _STATUS_OF[match[0]] == status else None


def commitments_of_adr(adr: Adr) -> list[Commitment]:
    """Return R1 if the ADR is accepted, or states no status. Otherwise it asks nothing."""
    if adr.status not in ("accepted", "unknown"):
        return []
    detail = "" if adr.in_full == adr.decision else adr.in_full
    return [Commitment("R1", adr.decision or adr.title, detail=detail)]
