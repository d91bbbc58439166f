"""The time zone that a site goes by until it is given one."""

from datetime import datetime

import tzlocal


def machine_zone() -> str:
    """Its name, such as Europe/Paris. One that has none is given as today's offset, such as +09:00."""
    try:
        name = tzlocal.get_localzone_name()
    except LookupError:  # the variable TZ holds a rule, and no name
        name = None
    return name or datetime.now().astimezone().isoformat()[-6:]
