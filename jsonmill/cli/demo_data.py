"""Generated documents for the demo."""

import random
from typing import Any

_METHODS = ("card", "transfer", "voucher")
_CHANNELS = ("app", "shop", "web")
_RISKY = ("voucher", "web")


def accounts(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Accounts that are ``flagged`` when one and the same payment is by voucher and on the web.

    Both classes have as many vouchers and as many web payments, so no count per path can tell
    them apart.

    >>> list(accounts(1)[0])
    ['owner', 'payments', 'flagged']
    """
    rng = random.Random(seed)
    return [_account(rng) for _ in range(count)]


def _account(rng: random.Random) -> dict[str, Any]:
    flagged = rng.random() < 0.5
    method, channel = rng.choice(_METHODS[:2]), rng.choice(_CHANNELS[:2])
    kinds = [_RISKY, (method, channel)] if flagged else [("voucher", channel), (method, "web")]
    harmless = [(m, c) for m in _METHODS for c in (*_CHANNELS, None) if (m, c) != _RISKY]
    payments = [
        {"method": m, "channel": c, "amount": round(rng.lognormvariate(3, 1), 2)}
        for m, c in kinds + rng.choices(harmless, k=rng.randint(0, 6))
    ]
    rng.shuffle(payments)
    age = None if rng.random() < 0.2 else rng.randint(18, 80)
    owner = {"age": age, "plan": rng.choice(["free", "plus", None])}
    return {"owner": owner, "payments": payments, "flagged": flagged}
