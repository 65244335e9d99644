"""What the CHECKOUT graph knows during one turn."""

from debt_assistant.conversation.checkout.rules import Visit
from debt_assistant.conversation.langgraph.turn import TurnState
from debt_assistant.conversation.reading import Reading
from debt_assistant.payment.billing import Standing


class CheckoutState(TurnState, total=False):
    reading: Reading
    visit: Visit
    standing: Standing
