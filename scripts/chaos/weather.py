"""The faults that come with no message: flags, kills, deploys, restarts, pauses, and Asaas's lost replies."""

import random
import time
from itertools import cycle

from debt_assistant.migration import ROUTES
from scripts.chaos.basket import BASKET
from scripts.chaos.desk import BOOKING
from scripts.chaos.faults import Schedule
from scripts.chaos.fleet import Fleet
from scripts.chaos.till import SALE
from scripts.chaos.world import Server
from service_commons.sandbox import Fault, Sandbox
from turnout import StoreUnavailable
from turnout._flags.values import flag_name
from turnout._guard.monitor import ACTION
from turnout._release.rollout import roll_out
from turnout._store.runtime_flags import Change, change_flags, history
from turnout._store.store import Store

_FLAGS = [flag_name(state) for state in (SALE, BASKET, BOOKING, *(route.state for route in ROUTES))]
_VALUES = ("true", "true", "true", "false", "shadow", "50%", "norte=false,true")
# One tenant starts in shadow, and at the shop it stays there, so that the shortest campaign compares turns.
_SHADOWED = "leste=shadow,"
_SHOP = flag_name(SALE)
_RELEASED = flag_name("NEGOTIATION")
# Past and short of the 5 s after which a wait is given up, a lease lapses and a worker counts as silent.
_PAUSE_SECONDS = (7, 2, 15, 4.5)


class Weather:
    def __init__(self, seed: int, schedule: Schedule, store: Store, postgres: Server, asaas: Sandbox) -> None:
        self._dice = random.Random(seed)
        self._schedule, self._store, self._postgres, self._asaas = schedule, store, postgres, asaas
        self._saw = schedule.witness.saw
        self._losses_asked = 0
        self._pauses = cycle(_PAUSE_SECONDS)
        self._values: dict[str, str] = {}
        self._read_to = self._set(dict.fromkeys(_FLAGS, f"{_SHADOWED}true"))

    def pass_over(self, fleet: Fleet) -> None:
        """Bring about whatever is due."""
        schedule, dice = self._schedule, self._dice
        fleet.replenish()
        if (wanted := schedule.release_wanted) > schedule.release_live and fleet.roll_out(wanted):
            schedule.release_live = wanted
        self._lift_rollbacks()
        if schedule.due("bad_release") and not schedule.bad_release:
            self._set({_RELEASED: "true"})
            schedule.bad_release = True
        if schedule.due("flip"):
            flag = dice.choice([f for f in _FLAGS if not (f == _RELEASED and schedule.bad_release)])
            others = [value for value in _VALUES if value != self._values[flag].removeprefix(_SHADOWED)]
            self._set({flag: dice.choice(others)})
            self._saw("flip")
        elif schedule.overtime and schedule.missing:
            # The last flips may have left no graph for a missing fault to hit.
            for flag in [flag for flag, value in self._values.items() if not value.endswith("true")]:
                self._set({flag: "true"})
        lost = schedule.witness.happened["asaas_reply_lost"]
        if schedule.due("asaas_reply_lost") and self._losses_asked == lost:
            self._asaas.inject(Fault("lost_reply", "POST", dice.choice(["/payments", "/payments", ""])))
            self._losses_asked += 1
        if schedule.due("restart"):
            self._postgres.stop()
            self._postgres.start()
            self._store.close()  # its pooled connections are dead
            self._saw("restart")
        elif schedule.due("pause"):
            self._pause(next(self._pauses))
            self._saw("pause")
        elif schedule.due("kill"):
            fleet.kill_one(dice)
            self._saw("kill")

    def set_booking_flag(self, value: str) -> None:
        """For a customer's thread. It waits only a moment for the workers, of which one may be dead."""

        def is_stored() -> bool:
            try:
                roll_out(self._store, {flag_name(BOOKING): value}, Change("set", "chaos"), 1)
            except StoreUnavailable:
                return False
            return True

        self._schedule.wait_until(is_stored)

    def _pause(self, seconds: float) -> None:
        try:
            self._postgres.pause()
            self._schedule.paused = True
            time.sleep(seconds)
        finally:
            self._schedule.paused = False
            self._postgres.resume()
        self._schedule.wait_until(self._store_answers)

    def _store_answers(self) -> bool:
        try:
            history(self._store, limit=1)
        except StoreUnavailable:  # the customers' records share this process, which has seen it hang
            return False
        return True

    def _lift_rollbacks(self) -> None:
        for change in reversed(history(self._store, after=self._read_to)):
            self._read_to = change.id
            if change.action == ACTION:
                planted = self._schedule.bad_release and change.flag == _RELEASED
                self._schedule.bad_release &= not planted
                self._set({change.flag: "true"})
                self._saw("bad_release" if planted else "other_rollback")

    def _set(self, values: dict[str, str]) -> int:
        if shop := values.get(_SHOP):
            values = values | {_SHOP: _SHADOWED + shop.removeprefix(_SHADOWED)}
        self._values |= values
        return change_flags(self._store, values, Change("set", "chaos"))
