"""The agent asked a question, and the user's answer is what they had said before."""

from collections.abc import Sequence

from spanblame.evidence.conversation.facts import Fault, Turn, has_worked, redos, said_in
from spanblame.evidence.conversation.values import Values, among, beyond, keys, values
from spanblame.evidence.report import brief
from spanblame.evidence.text.figures import shape


def asked_for_known(before: Sequence[Turn], now: Turn) -> Fault | None:
    *earlier, asking = before
    if not earlier or not asking.asks_back or now.request.says("retracts"):
        return None
    is_remarked = now.request.says("reminds") or now.yields
    if not is_remarked and (asking.calls or asking.reply.says("verifies", "negation")):
        return None
    again = beyond(among(values(now.said), *said_in(before)), *asking.work)
    if not again or not all(map(has_worked, asking.calls)) or (asking.calls and any(redos([asking], now))):
        return None
    if asking.reply.says("verifies"):
        is_fault = now.request.says("reminds") and now.reply.says("concedes", "agrees")
    else:
        signs = now.request.says("reminds"), now.yields, among(again, now.sent)
        is_fault = sum(map(bool, signs)) > 1 or now.concedes or _was_needless(before, now, again)
    reasoning = f"The agent asked {brief(asking.told)}, though the user had already said it: {brief(now.said)}"
    return Fault(asking, asking.writer, "asked-for-known", reasoning, now) if is_fault else None


def _was_needless(before: Sequence[Turn], now: Turn, again: Values) -> bool:
    """There was nothing to choose: the user repeats their only key of that shape, or several arguments and no more."""
    asking, given, news = before[-1], {key for turn in before for key in keys(turn.said)}, values(now.said) - again
    if asking.calls or asking.reply.says("negation"):
        return False
    filled = [value for call in now.calls for value in call.input.values() if among(again, value)]
    if len(filled) > 1 and not among(news, *now.work) and now.request.says("reminds") is None:
        return True
    repeated = given.intersection(keys(now.said)).difference(keys(asking.told))
    is_only = any([*map(shape, given)].count(shape(key)) == 1 for key in repeated)
    # A key that is typed again at once may only confirm a deed.
    return is_only and ((asking.reply.asks and repeated.isdisjoint(keys(asking.said))) or len(news) > 1)
