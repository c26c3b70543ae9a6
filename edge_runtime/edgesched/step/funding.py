"""How a site pays for its readings: each asset from a budget of its own, or all from one."""

from collections.abc import Mapping, Sequence

from edgesched.arrays import Ints
from edgesched.policies import Situation
from edgesched.step.allotting import Purse
from edgesched.step.bidding import Bids
from edgesched.step.group import Group
from edgesched.step.snapshots import Snapshot


class Funding:
    """Each asset spends an equal part alone, as so many `Scheduler`s would."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups, self._count = groups, sum(group.assets.batch for group in groups)

    @property
    def cost(self) -> float:
        """Of the current step."""
        return sum(float(group.assets.costs.sum()) for group in self._groups)

    @property
    def price(self) -> float:
        """The worth of a unit of cost at which bids were last refused."""
        return 0.0

    @property
    def share(self) -> float | None:
        """Each asset's part of a balance that they hold together."""
        return None

    @property
    def budget(self) -> float | None:
        own = [(group.assets.batch, group.assets.rules.choices.budget) for group in self._groups]
        return None if any(each is None for _, each in own) else sum(count * (each or 0) for count, each in own)

    def set_budget(self, budget: float | None, *, strict: bool) -> None:
        for group in self._groups:
            group.assets.set_budget(budget and budget / self._count, strict=strict)

    @property
    def balance(self) -> float:
        return sum(float(group.assets.tracker.state.balance.sum()) for group in self._groups)

    def set_balance(self, balance: float) -> None:
        for group in self._groups:
            tracker = group.assets.tracker
            tracker.state.balance[:] = min(balance / self._count, group.assets.rules.capacity)
            if balance <= 0:
                tracker.emptied_at = tracker.step

    def begin(self, snapshots: Mapping[str, Snapshot]) -> None:
        """After the assets were reset, or restored from these."""

    def skip(self, steps: int) -> None:
        """After the assets have missed so many steps."""

    def bids(self, situations: Sequence[Situation]) -> list[Bids]:
        price, pairs = self.price, zip(self._groups, situations, strict=True)
        return [group.bidder(each, price, group.silence.goes_last(each.step)) for group, each in pairs]

    def choose(self, situations: Sequence[Situation]) -> list[Ints]:
        """For each group, the subset that each asset powers."""
        return [group.assets.prefer(each) for group, each in zip(self._groups, situations, strict=True)]


class SharedFunding(Funding):
    """The assets bid for one budget."""

    def __init__(self, groups: Sequence[Group], budget: float, bank: float | None, *, strict: bool) -> None:
        super().__init__(groups)
        self._purse = Purse([group.assets for group in groups], budget, bank, strict=strict)
        self.begin({})

    @property
    def price(self) -> float:
        return self._purse.price

    @property
    def share(self) -> float:
        return self.balance / self._count

    @property
    def budget(self) -> float:
        return self._purse.budget

    def set_budget(self, budget: float | None, *, strict: bool) -> None:
        assert budget is not None
        balance = self.balance
        self._purse.set_budget(budget, strict=strict)
        self.set_balance(balance)

    @property
    def balance(self) -> float:
        return self._purse.balance(self.cost)

    def set_balance(self, balance: float) -> None:
        self._purse.opening = balance + self.cost

    def begin(self, snapshots: Mapping[str, Snapshot]) -> None:
        self.set_balance(sum(each.balance for each in snapshots.values()))
        self._purse.price = max((each.price for each in snapshots.values()), default=0.0)
        for group in self._groups:
            group.bidder.reset(group.by_row(snapshots))

    def skip(self, steps: int) -> None:
        self.set_balance(min(self.balance + steps * self.budget, self._purse.capacity))

    def choose(self, situations: Sequence[Situation]) -> list[Ints]:
        bids, self._purse.opening = self.bids(situations), self.balance + self.budget
        won = self._purse.allot(bids, self._purse.opening)
        return [group.bidder.close(own, paid) for group, own, paid in zip(self._groups, bids, won, strict=True)]
