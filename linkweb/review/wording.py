"""The words for what the core finds, in the clerk's language."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from linkage_core.review.side_by_side import Cell

STATUSES = {
    "same": gettext_lazy("same"),
    "similar": gettext_lazy("similar"),
    "different": gettext_lazy("different"),
    "missing": gettext_lazy("missing"),
}
NOTES = {
    "written_differently": gettext_lazy("same, written differently"),
    "day_month_swapped": gettext_lazy("day and month swapped"),
    "day_differs": gettext_lazy("only the day differs"),
    "month_differs": gettext_lazy("only the month differs"),
    "year_differs": gettext_lazy("only the year differs"),
    "spacing": gettext_lazy("only spaces differ"),
    "word_order": gettext_lazy("words in another order"),
    "nickname": gettext_lazy("may be a nickname"),
    "initial": gettext_lazy("initial"),
    "letters_swapped": gettext_lazy("two letters swapped"),
    "digits_swapped": gettext_lazy("two digits swapped"),
    "one_letter": gettext_lazy("one letter differs"),
    "one_digit": gettext_lazy("one digit differs"),
    "letter_missing": gettext_lazy("one has a letter more"),
    "digit_missing": gettext_lazy("one has a digit more"),
    "words_missing": gettext_lazy("one has more words"),
    "cut_short": gettext_lazy("one is cut short"),
    "sounds_alike": gettext_lazy("sounds alike"),
    "number_differs": gettext_lazy("only the number differs"),
    "fields_swapped": gettext_lazy("swapped with another field"),
}
DEFAULT_REASONS = [
    gettext_lazy("Typing error"),
    gettext_lazy("Changed name or address"),
    gettext_lazy("Related, but not the same"),
    gettext_lazy("Too little to go on"),
]


def describe(cell: Cell) -> str:
    if cell.note:
        return str(NOTES[cell.note])
    return str(STATUSES[cell.status]) if cell.status else ""


def describe_rarity(cell: Cell, total: int) -> str:
    if cell.count is None:
        return ""
    if cell.rarity == "rare":
        return _("rare: %(count)s records") % {"count": cell.count}
    if cell.count > total * 0.6:
        return _("common: most records")
    return _("common: 1 in %(share)s") % {"share": round(total / cell.count)}
