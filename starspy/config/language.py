"""The options of the models that prepare text: language models, grammars and coreference."""

from dataclasses import dataclass

from starspy.config.flags import Section, flag


@dataclass(frozen=True, init=False, eq=False, repr=False)
class LanguageOptions:
    """The options of the commands of starspy/language/."""

    order: int = flag(3, "How many words the longest n-grams have.", Section.LANGUAGE_MODELS, least=1, most=16)
    smoothing: str = flag(
        "kneser-ney",
        "How n-grams that training never saw get a probability.",
        Section.LANGUAGE_MODELS,
        choices=("none", "add", "interpolated", "kneser-ney"),
    )
    add_k: float | None = flag(
        None, "What -smoothing add adds to each count; by default 1.", Section.LANGUAGE_MODELS, above=0
    )
    weights: str | None = flag(
        None,
        "The weights of -smoothing interpolated, from the highest order down, such as 0.6,0.3,0.1.",
        Section.LANGUAGE_MODELS,
        lists=True,
    )
    max_perplexity: float | None = flag(
        None, "Print the lines whose perplexity is under this, and no scores.", Section.LANGUAGE_MODELS, above=0
    )
    arpa: bool = flag(True, "Export as ARPA text, and not in starspy's own format.", Section.LANGUAGE_MODELS)

    ancestors: int = flag(1, "How many labels above it a symbol remembers.", Section.GRAMMARS, least=0, most=3)
    siblings: int = flag(1, "How many earlier children a step of a rule remembers.", Section.GRAMMARS, least=0, most=99)
    phrases: str | None = flag(
        None, "Print only the phrases with these labels, such as NP or NP,PP.", Section.GRAMMARS, metavar="LABELS"
    )

    grammar: str | None = flag(
        None,
        "The grammar that parses the sentences. It replaces any trees of the file's own.",
        Section.COREFERENCE,
        metavar="FILE",
    )
    replace: bool = flag(
        False, "Print the text with what he, she, it and they mean in their place.", Section.COREFERENCE
    )
