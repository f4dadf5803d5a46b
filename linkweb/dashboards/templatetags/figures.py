from decimal import Decimal

from django import template

register = template.Library()


@register.filter
def percent(share: float | None) -> str:
    """Two significant digits of the share, or of its distance from 100% if that is small."""
    if share is None:
        return "–"
    if share > 0.5:
        return f"{100 - Decimal(f'{(1 - share) * 100:.2g}'):f}%"
    return f"{Decimal(f'{share * 100:.2g}'):f}%" if share >= 1e-10 or not share else "<0.00000001%"
