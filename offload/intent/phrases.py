"""The English in which people ask for each subtask, and in which they talk about code.

A firm phrase asks by itself. A loose one asks only where the task comes with items, because "anything
unusual?" is as often said of a contract or the weather. Patterns see lower case, with FILE for a file's
name, SOURCE for a source file's, QUOTE for a long quotation, PATTERN for the user's own expression and LABELS
for a list of classes.
"""

SENTIMENT = "sentiment_classification"
LANGUAGE = "language_detection"
ENTITIES = "named_entity_extraction"
ANOMALY = "anomaly_detection"
SIMILARITY = "text_similarity"
SPELLING = "spell_check"
REGEX = "regex_extraction"
TABULAR = "tabular_classification"
TEXT_CLASSES = "text_classification"
MATCHING = "record_matching"

TEXTS = (
    r"(?:(?:review|comment|tweet|post|message|text|sentence|response|answer|e-?mail|ticket|headline|title"
    r"|description|question|article|document|note|request|report|complaint|issue|reaction)s?|feedback)"
)
ROWS = (
    r"(?:(?:row|record|item|line|value|number|column|file|table|list|one|pair)s?|entry|entries|data(?:set)?)"
)
LANGUAGES = r"(?:english|french|german|spanish|italian|portuguese|dutch|chinese|japanese|russian|arabic)"
NAMED = (
    r"(?:people|persons?|(?:compan|cit|countr)(?:y|ies)|(?:organi[sz]ation|place|location|brand)s?|entities)"
)
PATTERNS = {
    "email": r"e-?mail(?: address(?:es)?|s)?",
    "url": r"urls?|(?:hyper)?links?|web ?(?:sites|address(?:es)?)",
    "phone": r"(?:(?:tele)?phone|mobile) numbers?|phones?",
    "date": r"dates?",
    "amount": r"(?:dollar )?amounts?|prices",
}
_TAKE = r"(?:extract|pull|harvest)(?: (?:out|all|the|every|any|of))*"
_FIND = rf"(?:{_TAKE}|(?:find|list|get|grab|collect|identify|tag|need|give me)(?: (?:all|the|every|any))*)"
_ENDS = r"(?= (?:from|in|out|mentioned|and|or)\b|\s*[,.:?]|\s*$)"

FIRM = {
    SENTIMENT: r"sentiments?|polarity|positive(?:, neutral)?(?:,? (?:or|and|vs\.?) |, | ?/ ?)negative",
    LANGUAGE: r"(?:what|which|(?:detect|identify)(?: the)?) languages?|language (?:detection|identification)",
    ENTITIES: rf"named[ -]entit(?:y|ies)|ner|entity (?!resolution)\w+tion|proper nouns"
    rf"|{_TAKE} (?:\w+ )?(?:names|{NAMED})",
    SIMILARITY: r"similarity|semantic(?:ally)?|(?:near|fuzzy)[ -]?(?:dup\w+|identical)",
    ANOMALY: r"anomal(?:y|ies|ous)|outliers?",
    SPELLING: r"spell[ -]?check\w*|mis-?spel+(?:ed|t|ings?)|typos|spelling",
    REGEX: rf"{_TAKE} (?:{'|'.join(PATTERNS.values())}){_ENDS}|regex extraction",
    TABULAR: r"tabular classification",
    TEXT_CLASSES: rf"(?:text|intent|topic) classification|(?:classify|categori[sz]e)(?: \w+){{1,3}} {TEXTS}",
    MATCHING: r"record (?:matching|linkage)|entity (?:resolution|matching)|fuzzy[ -](?:match|join|merg)\w*",
}
LOOSE = {
    SENTIMENT: r"complain(?:ed|ing|s)?|(?:top|main|common|biggest|recurring|the)"
    r" complaints(?! (?:column|by))|gripes?|pain points|(?:positive|negative)s?(?! (?:number|value|amount))"
    r"|(?:un)?happ(?:y|iest)(?! (?:to|with the))|angr(?:y|iest)|upset|frustrat\w+|(?:dis|un)?satisf(?:ied"
    r"|action)|pleased|disappointed|favou?rable|mood|tone|(?:how|what)(?: \w+){1,4} feel|(?:dislike|hate|love"
    r"|enjoy)(?:d|ed)?(?! to)|liked|good (?:or|and) bad|bad (?:reviews|ratings)|thumbs.up|(?:do|did"
    r"|didn't)(?: \w+){1,2} (?:like|think)|opinions?|compliments|praise|glowing|pos or neg"
    r"|(?:how|well)(?: \w+){0,4} received|(?:bug|annoy|bother)g?ing|(?:issues|problems)(?: \w+){1,2} raised?",
    LANGUAGE: rf"languages?(?! (?:column (?:of|in)|models?))|(?:non-?|(?:not|n't|is|are|in|any) ){LANGUAGES}"
    rf"|foreign|{LANGUAGES} ones",
    ENTITIES: rf"entities|(?:who|names|{NAMED})(?: \S+){{0,6}} (?:mention(?:ed|s)?|named|appear|(?:come"
    rf"|show)s? up)|{_FIND} (?:names of(?: \w+)? {NAMED}|(?:(?:{NAMED} )?names"
    rf"|{NAMED}){_ENDS}(?! in FILE (?:with|that|wh)))",
    SIMILARITY: r"similar(?! to FILE)|alike|paraphrases|closest|(?:in|by|same) meaning|relevan(?:t|ce)"
    r"|(?:listed|entered|there) (?:twice|more than once)|redundant|related to|how related"
    r"|like QUOTE|dupes|duplicates"
    r"|(?<=\w )duplicated?(?! (?:the|this|FILE))|de-?dup\w*"
    rf"|repeated (?:\w+ )?(?:{TEXTS}|names)|the same (?:thing|idea|question|issue|problem)s?"
    r"|(?:basically|nearly|almost) the same|against the query",
    ANOMALY: r"unusual(?:ly)?|strange|weird|suspicious|abnormal\w*|irregular\w*|atypical|fishy|unexpected"
    r"|extreme|odd(?! (?:or even|numbers?))|(?:looks?|seems?) off|(?:stands?|sticks?) out|spikes?|dips"
    r"|fraud\w*|out of (?:the ordinary|line|place)|n't (?:fit|belong)|(?:sudden|big|sharp) (?:drop|jump)s?"
    r"|different\w* from the|from the rest|misbehav\w+|oddities|red flags",
    SPELLING: r"typo|spel(?:l|led|t)|proof-?read",
    REGEX: r"PATTERN|regexp?|e-?mail addresses|urls|phone numbers|contains? (?:an? )?(?:links?|url"
    rf"|phone number)|{_FIND}(?: \w+(?: \w+)?(?:,| and))* (?:e-?mails|links?|urls?|web address){_ENDS}"
    r"|(?:dates|amounts"
    r"|prices) (?:mentioned|that appear)",
    TABULAR: r"predict(?!(?: \S+){0,5} (?:next|future|tomorrow|coming)\b)|(?:likely|is going) to \w+"
    r"|will (?:churn|default)|(?:fill|guess|infer|impute|estimate)(?: \w+){0,2} (?:missing|blank"
    r"|empty) (?!values)\w+|fill them in|(?:guess|work out)(?: \w+){1,2} for the (?:rest|other)",
    TEXT_CLASSES: r"classify|categori[sz]e|triage|(?:label|tag|assign|sort|put)(?: \S+){0,9} (?:rest|others?"
    r"|remaining|un(?:label+|tagg)ed|categor(?:y|ies)|topics?)|do the rest|LABELS",
    MATCHING: r"(?:match(?:es|ed|ing)?|link|reconcile|cross-?(?:check|reference)|look up|pair)"
    r"(?=.*FILE.*FILE)|FILE.{0,60} (?:match(?:es|ing)?|corresponds?|counterparts?)\b.{0,60}FILE"
    r"|FILE(?: \S+){0,4} (?:also|already|not|missing|appears?|exists?|are|is)(?: \w+)? (?:in|from|on) FILE"
    r"|(?:are|appear|exist) in both FILE and FILE|(?:overlap|common)(?: \w+)? FILE and FILE"
    r"|the same \w+ in FILE and FILE|FILE(?: \S+){0,4} the same as(?: \S+){0,4} FILE"
    r"|(?:match|link|reconcile)(?: \w+){1,2} (?:against|with|to) FILE",
}

_CODE = (
    r"(?:(?:script|function|method|module|program|snippet|app|api|endpoint|service|component|tool|notebook"
    r"|test|pipeline|fixture|bug|feature|plugin|parser|flag|route|job|dashboard|system|model|page|form)s?"
    r"|code|cli|pr|class|library|dockerfile|backend|query|regex|one-liner|logging|documentation|readme)"
    # These make a word of programming the subject of the data: "bug reports", "code review comments".
    rf"\b(?! (?:{TEXTS}|store|results|logs?|column|names?|metrics|ratings)\b)"
)
_START = r"(?:^\W*|\b(?:please|you|and|then|to|me|let's|also|now|just|i|we) |[,:] )"
_MACHINE = r"(?:detector|classifier|checker|extractor|analy[sz]er|tagger)s?"
ABOUT_CODE = (
    rf"{_START}(?:write|add|create|build|make|generate|fix|update|change|review|set up|design|optimi[sz]e)"
    rf"(?: (?!(?:of|in|from|for|about|on|by|per|across|with|which|what|each|FILE)\b)\S+){{0,5}}? {_CODE}"
    rf"|{_START}(?:implement|refactor|debug|deploy|fine-?tune|mock|rename|cache|expose|code up|speed up)\b"
    rf"|\b(?:to|into) (?:the|our|my|an?)(?: \w+)? {_CODE}(?<!form)|\b(?:script|function|code"
    rf"|one-liner) (?:that|to|for)\b|\b{_CODE}(?: \S+){{0,3}} (?:crash|throw|fail|return|time out"
    r"|times out)(?:s|es)?\b|\b(?:sentiment|ner|detection|extraction|anomaly"
    rf"|similarity) (?!model)(?:{_CODE})|\b(?:in|using|with) (?:python|javascript|typescript|java|rust|bash"
    rf"|sql|pandas|pytorch)\b|^(?!.*\b(?:run|use|using|apply|train)\b).*\b{_MACHINE}\b"
    r"|\b(?:[a-z]+(?:error|exception)|traceback|pytest|codebase|(?:this|our|my) (?:code"
    r"|function))\b(?! review)|\bSOURCE\b|\w\(\)|\bhow (?:(?:do|should|would) (?:i|we)|to)\b"
    r"|\bwhich(?: \w+)? (?:library|model)\b"
)
OTHER_WORK = (
    r"\W*(?:(?:please|then|also|c\w+ you) )*(?:translate|join|convert|move|copy|replace|zip"
    r"|(?:delete|remove)(?! (?:the |all |any )?(?:duplicates|dupes|duplicated? (?!files?|col)))"
    r"|back up|e-?mail|send|rewrite|draft|generate|write|make (?:the|these|it))\b"
)
"""In a clause that opens so, only a firm phrase asks."""
