"""What a report says of itself. Each function returns the words that say it, or None.

A bot's post is a report on its work, so all of it counts. A job's output may be about anything,
such as the news, so with `any_topic` only what is plainly about the job itself counts.
"""

import re
from collections.abc import Callable

from runner_builtins.supervisor.sentences import Cue, cues, plain, sentences


def _phrases(*patterns: str) -> re.Pattern[str]:
    """As whole words, and not as part of a name such as error-digest or errors.log."""
    return re.compile(rf"(?<![\w/-])(?:{'|'.join(patterns)})(?![\w-]|[./][a-z])")


def _within(words: int) -> str:
    return rf"(?: \S{{1,30}}){{0,{words}}}?"


# A job, or what it depends on. News has tests and runs too, but seldom backups.
_JOB = r"(?:job|backup|upload|download|sync|cron|script|workflow)s?"
_SERVICE = r"(?:feed|source|api|server|database|endpoint|upstream)s?"
_WORK = (
    rf"(?:{_JOB}|{_SERVICE}|(?:run|task|test|check|build|step|request|connection|deploy)s?"
    r"|export|import|restore)"
)
_AMOUNT = r"\d+|one|two|three|four|five|six|all|both|half|most|some|several|many|every"
_FILLER = (
    rf"(?:{_AMOUNT}|out|of|the|an?|my|our|this|today|yesterday|night|s|last|latest"
    r"|nightly|daily|hourly|weekly|scheduled|unit|integration|health|data)"
)
_VERB = r"(?: (?:is|are|was|were|has|have|had|been|keeps?|still|also|all))"

_FAILURE = _phrases(
    r"fail(?:s|ed|ing|ures?)?|errored|crash(?:ed|es|ing)?|timed out|aborted|fatal|unreachable",
    r"(?:errors?|exceptions?)(?! (?:handling|budget|bars?|logs?|pages?|threshold))",
    r"[a-z]{2,30}(?:error|exception)(?=:)|unsuccessful|unhealthy|(?:is|are|went) (?:down|broken)",
    rf"{_SERVICE}{_VERB}{{1,2}} (?:down|offline|unavailable)",
    r"(?:could not|couldn't|unable to|(?:not|wasn't|weren't) able to|cannot|can't) (?:be )?"
    r"(?:connect|reach|fetch|load|read|write|open|send|start|run|complete|finish|parse)(?:e?d)?",
    r"(?:did not|didn't|never) (?:run|ran|start|finish|complete|succeed|pass)(?:e?d)?",
    r"exit(?:ed)?(?: with)?(?: code| status)?:? [1-9]\d{0,2}|not successful",
    r"(?:http|returned|returning|returns) 5\d\ds?",
    r"❌(?! ?(?:0|no\b|fail|error))",
)
_SHORTFALL = _phrases(
    r"(?<!if )(?<!\d\.)(?:(?P<some>\d{1,9}|none)(?: (?:out )?of (?:the )?|/)(?P<all>\d{1,9})"
    r"(?P<what>(?: [a-z]{1,15}){0,2}?)"
    rf"|(?:no|zero|0|neither|none of|not (?:all|every|one)|only (?:{_AMOUNT}))"
    rf"(?: {_FILLER}){{0,4}} {_WORK}|none(?: of them)?|nothing)"
    rf"{_VERB}{{0,2}} (?:succeeded|passed|successful(?:ly)?|ok|(?:completed|finished)(?! \w))"
    r"(?! ?[:=]? ?\d)"
)
_TRACEBACK = re.compile(r"(?m)^Traceback \(.{0,190}")
_SEARCHES = re.compile(r"\b(?:check|scan|look|search|watch)\w{0,4}(?: \w{1,15}){0,3} for $")
_LOG_LINE = re.compile(r"\W{0,3}(?:ERROR|FAILED|FAILING|FATAL)\b")
# These read the words that lead up to a failure, without punctuation.
_WORK_AS_SUBJECT = re.compile(
    rf"(?:^(?: {_FILLER})*(?: {_WORK}){{1,2}}| (?:{_AMOUNT})(?: of(?: the)?)? {_WORK}| {_JOB})"
    rf"(?: \d+| \w+-[\w-]+)?{_VERB}*$"
)
_TALLY = re.compile(r"(?: \d+| (?:out )?of| (?:ok|passed|succeeded|skipped|changed|total))*")
_COUNT_AFTER = re.compile(rf"(?: {_WORK})? ?[:=] ?[1-9]")
_COUNT_ENDS = re.compile(rf"(?: {_WORK})?(?:\W*$| ?[\d(]| in \d)")

_AGE = r"(?:\d{1,4}\+?|an?|one|two|three|four|five|six|several) (?:day|week|month)s? old"
_OLD = rf"stale|outdated|out[ -]of[ -]date|{_AGE}"
_INPUT = r"(?:inputs?|data(?:sets?)?|sources?|feeds?|snapshots?|cached?|figures|numbers|exports?)"
_OLD_INPUTS = _phrases(
    _OLD,
    r"(?:is|are|was|were|looks?|seems?)(?: too| very| quite| rather| getting)? old",
    r"last (?:updated|refreshed|synced) (?:\d{1,4}|two|three|several) (?:days|weeks|months) ago",
    rf"old(?= {_INPUT}\b)",
    r"(?:(?:re)?using|(?:re)?used|serving|(?:fell|falling) back (?:to|on))(?: the)?"
    rf" (?:yesterday's|last \w{{1,9}}'s|previous(?: \w{{1,9}}'s)?|older|earlier) {_INPUT}",
    r"(?:not|hasn't|haven't|wasn't|weren't)(?: been)? (?:updated|refreshed)",
    r"(?:not|isn't|aren't|no longer) (?:fresh|current|up[ -]to[ -]date)",
)
_NAMES_INPUT = re.compile(rf"\b{_INPUT}\b")
_TIDIES = re.compile(r"\b(?:remov|delet|prun|purg|clos|clean|clear|archiv|replac|refresh)ed\b")

_PERSON = r"(?:a |an |the )?(?:human|person|operator|someone|somebody)"
_LOOK = (
    r"(?:review(?:ed|ing)?|attention|approval|sign[ -]?off|verification|decision|intervention"
    r"|second (?:look|opinion|pair of eyes)|look|checking|check|eyes)"
)
_REVIEW = _phrases(
    rf"(?:(?:self-)?flag(?:s|ged|ging)?|mark(?:ed|ing)|held|holding){_within(4)} for"
    rf"{_within(2)} {_LOOK}",
    r"(?:needs?|needing|requires?|requiring|requests?|requesting|awaiting|waiting for|pending"
    r"|warrants?|appreciate|recommend(?:ing)?)"
    r"(?: (?:an?|to be|your|further|some|human|manual|operator))"
    rf"{{0,3}} {_LOOK}",
    rf"(?:needs?|requires?) {_PERSON}|needs-review|(?:should|must) be (?:reviewed|verified)",
    r"(?:(?:human|manual) )?(?:review|approval|attention|action|intervention|sign-off)(?: is)?:?"
    r" (?:needed|required|requested|recommended|advised)",
    rf"(?:please|(?:can|could) (?:you|{_PERSON})|{_PERSON} (?:should|must|needs to))(?: please)?"
    r" (?:review|verify|(?:double[ -]|sanity[ -])?check(?! out)|approve|confirm|advise"
    r"|investigate|(?:take a |have a )?look)",
    r"escalating",
)

_PROPOSES = _phrases(
    r"propos(?:e[sd]?|als?|ing)|suggest(?:s|ed|ions?|ing)?|recommend(?:s|ed|ations?|ing)?|consider",
    r"(?:should|shall|can|could|may) (?:we|i)|should|ought to|(?:we|i) (?:could|might|need to)",
    r"(?:i|we)(?:'d| would)? (?:like|want|plan|intend) to|(?:want|like) me to|let's|ok(?:ay)? to",
    r"(?:how|what) about|be worth|makes? sense to",
    r"request(?:ing)?(?: permission| approval)? to",
)
_SETTING = _phrases(
    r"thresholds?|(?:re)?schedul(?:es?|ed|ing)|cron(?:tab)?|intervals?|frequency|cadence|limits?",
    r"cut-?offs?|timeouts?|min(?:imum)? score|max(?:imum)? age|(?:start|run) time",
    r"(?:to|it|this|run|running) (?:hourly|daily|nightly|weekly|every)|(?:more|less) often",
    r"every (?:\d{1,3} )?(?:minute|hour|day|week)s?",
    r"to (?:mon|tues|wednes|thurs|fri|satur|sun)days?",
    r"(?:to|at) \d\d?(?::\d\d| ?[ap]m)",
)
_CHANGE = _phrases(
    r"(?:chang|rais|increas|decreas|reduc|mov|updat|tun|doubl|halv|reschedul|revis)(?:e[ds]?|ing)",
    r"(?:lower|adjust|shift|switch|bump|relax|tighten|loosen|extend|shorten|widen)(?:ed|ing)?",
    r"set(?:ting)?|drop(?:ped|ping)?|cut(?:ting)?|run(?:ning)?|new|higher|instead of|→|->",
    r"propos(?:e[sd]?|al)",
)
_KEEPS = re.compile(r"\b(?:keep(?:ing)?|leav(?:e|ing)|against|unchanged)\b")
_EXPECTS = re.compile(r" (?:run|finish|start|arrive)\b")

# The words that may stand before a cue when a text speaks of itself.
_OF_ITSELF = re.compile(
    r"i|we|m|d|ve|s|am|is|are|was|has|have|been|be|my|our|this|these|it|the|job|run|report|output"
    r"|results?|digest|summary|draft|would|may|might|also|now|still|therefore|strongly|think|maybe"
    rf"|perhaps|do|you|today|schedule|threshold|change|{_INPUT}|\d+|items?|rows?|entries"
)


def failure_in(text: str, *, any_topic: bool = False) -> str | None:
    if traceback := _TRACEBACK.search(text):
        return traceback[0]

    def counts(cue: Cue) -> bool:
        if _SEARCHES.search(cue.before):
            return False
        return not any_topic or bool(_LOG_LINE.match(cue.quote) or _is_about_work(cue))

    return _first(_FAILURE, text, counts) or _shortfall_in(text, any_topic)


def old_inputs_in(text: str, *, any_topic: bool = False) -> str | None:
    def counts(cue: Cue) -> bool:
        if _TIDIES.search(cue.before) or _TIDIES.search(cue.after[:30]):
            return False
        names_input = bool(_NAMES_INPUT.search(cue.before + cue.words + cue.after[:20]))
        if any_topic:
            is_ours = re.search(r"\binputs?\b|\b(?:my|our|using|based on)\b", cue.before)
            return names_input and bool(is_ours or _speaks_of_itself(cue))
        return names_input or cue.words.startswith(("stale", "out"))

    return _first(_OLD_INPUTS, text, counts)


def request_for_review_in(text: str, *, any_topic: bool = False) -> str | None:
    def counts(cue: Cue) -> bool:
        is_plain = re.search(r"\b(?:itself|myself|(?:human|manual) review)\b", cue.words)
        return not any_topic or bool(is_plain) or _speaks_of_itself(cue)

    return _first(_REVIEW, text, counts, whole=True)


def proposal_in(text: str, *, any_topic: bool = False) -> str | None:
    """A proposal to change a threshold or a schedule."""

    def counts(cue: Cue) -> bool:
        if _KEEPS.search(cue.after[:40]) or (any_topic and not _speaks_of_itself(cue)):
            return False
        if cue.words == "should" and _EXPECTS.match(cue.after) and "instead" not in cue.after:
            return False  # "It should run at 09:00" only says what to expect.
        if re.match(r":? (?:no|not|nothing)\b", cue.after):
            return False
        said = cue.before + cue.words + cue.after
        return bool(_SETTING.search(said) and (_CHANGE.search(said) or ": " in cue.after[:12]))

    return _first(_PROPOSES, text, counts, whole=True)


def _first(
    pattern: re.Pattern[str], text: str, counts: Callable[[Cue], bool], *, whole: bool = False
) -> str | None:
    """With `whole`, it quotes the sentence from its start."""
    for sentence in sentences(text):
        for cue in cues(pattern, sentence):
            if counts(cue):
                quote = sentence.strip() if whole and len(sentence) <= 200 else cue.quote
                return quote.rstrip(".")
    return None


def _speaks_of_itself(cue: Cue) -> bool:
    return all(map(_OF_ITSELF.fullmatch, re.findall(r"\w+", cue.before.rpartition(":")[2])))


def _is_about_work(cue: Cue) -> bool:
    """As in "Backup failed", or in a tally with no subject: "ok=3 failed=2", "10 FAILED"."""
    own = re.match(rf"{_SERVICE} ", cue.words)
    said = cue.before + (own[0] if own else "")
    lead = "".join(f" {word}" for word in re.findall(r"\w[\w-]*", said.rpartition(": ")[2]))
    if _WORK_AS_SUBJECT.search(lead):
        return True
    is_counted = _COUNT_AFTER.match(cue.after) or (
        re.search(r"\d $", cue.before) and _COUNT_ENDS.match(cue.after)
    )
    return bool(is_counted and _TALLY.fullmatch(lead))


def _shortfall_in(text: str, any_topic: bool) -> str | None:
    """Such as "4 of 6 jobs succeeded" and "not all jobs succeeded"."""
    for sentence in sentences(text):
        for found in _SHORTFALL.finditer(plain(sentence)):
            is_other = any_topic and found["what"] and not re.search(rf" {_WORK}$", found["what"])
            if not is_other and not (found["all"] and found["some"] == found["all"]):
                return found[0]
    return None
