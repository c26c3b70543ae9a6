"""Working the relays that power Modbus sensors."""

from edgesched.links.modbus.bus import Bus, NoAnswer
from edgesched.links.modbus_map import Coil
from edgesched.links.power import NotSwitched


class Relays:
    """The cause of each NotSwitched is the bus's own reason."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus

    def turn(self, switch: Coil, on: bool) -> None:
        board = switch.board
        try:
            if board.by_register:
                self._bus.write(switch.unit, switch.address, board.on if on else board.off)
            else:
                self._bus.switch(switch.unit, switch.address, on, trust_echo=board.read_back != 0)
        except NoAnswer as reason:
            raise NotSwitched("its relay does not answer") from reason

    def has_dropped(self, switch: Coil) -> bool:
        """A relay module that restarts drops its coils and says nothing, so they are read back."""
        board = switch.board
        if not board.read_back:
            return False
        first = switch.address if board.read_back == 1 else 0
        try:
            states = self._bus.read(switch.unit, "holding" if board.by_register else "coil", first, board.read_back)
        except NoAnswer as reason:
            raise NotSwitched("its relay does not answer") from reason
        state = states[switch.address - first]
        # Boards that take commands such as 0x0100 and 0x0200 read back as 1 and 0.
        return state != board.on and state in (0, board.off) if board.by_register else not state
