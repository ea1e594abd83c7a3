"""Works the window as a screen reader does, over AT-SPI.

Each argument is a step: `ROLE|NAME` presses a control or waits for a label, and `ROLE|NAME|VALUE` sets one.
"""

import sys
import time

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi, Gio, GLib  # noqa: E402


def announce_screen_reader():
    bus = Gio.bus_get_sync(Gio.BusType.SESSION)
    for name in ["IsEnabled", "ScreenReaderEnabled"]:
        setting = GLib.Variant("(ssv)", ("org.a11y.Status", name, GLib.Variant("b", True)))
        bus.call_sync(
            "org.a11y.Bus", "/org/a11y/bus", "org.freedesktop.DBus.Properties", "Set", setting, None, 0, -1
        )


def nodes(node):
    node.clear_cache()
    yield node
    for child in filter(None, map(node.get_child_at_index, range(node.get_child_count()))):
        yield from nodes(child)


def find(role, name):
    seen, deadline = {}, time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            seen = {
                (Atspi.role_get_name(node.get_role()), node.get_name()): node
                for node in nodes(Atspi.get_desktop(0))
            }
            if (role, name) in seen and seen[role, name].get_state_set().contains(Atspi.StateType.ENABLED):
                return seen[role, name]
        except GLib.Error:
            pass  # The tree changed while it was being read.
        time.sleep(0.2)
    sys.exit(f"there is no {role} called {name} among {list(seen)}")


announce_screen_reader()
for step in sys.argv[1:]:
    role, name, *value = step.split("|")
    control = find(role, name)
    if value:
        assert control.set_current_value(float(value[0]))
    elif role != "label":
        assert control.do_action(0)
    time.sleep(0.3)
