"""The task and the tools that the examples share."""

import os

MODEL = os.environ.get("OPENAI_MODEL", "gpt-5-mini")
TASK = "I am ada_1. Please cancel my order."
ORDERS = {"W1": "pending"}


def find_user(user_id: str) -> str:
    """List a user's orders."""
    return f"Orders of {user_id}: {', '.join(ORDERS)}"


def get_order(order_id: str) -> str:
    """Get an order's status."""
    return ORDERS.get(order_id, f"Error: there is no order {order_id}")


def cancel_order(order_id: str) -> str:
    """Cancel a pending order."""
    if ORDERS.get(order_id) != "pending":
        return f"Error: order {order_id} is not pending"
    ORDERS[order_id] = "cancelled"
    return "cancelled"


def is_done() -> bool:
    return ORDERS["W1"] == "cancelled"


TOOLS = [find_user, get_order, cancel_order]
