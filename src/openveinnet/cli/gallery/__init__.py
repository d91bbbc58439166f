"""The `gallery` group of commands."""

from collections.abc import Callable

from openveinnet.cli.gallery import access, bulk, people, site, upkeep

SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "list": people.list_people,
    "add": people.add,
    "rules": people.rules,
    "rename": people.rename,
    "remove": people.remove,
    "groups": people.groups,
    "group": people.group,
    "door": people.door,
    "import": bulk.import_dataset,
    "log": site.log,
    "attendance": site.attendance,
    "time-zone": site.time_zone,
    "retention": site.retention,
    "locks": site.locks,
    "unlock": site.unlock,
    "grant": access.grant,
    "revoke": access.revoke,
    "forget-door": access.forget_door,
    "info": upkeep.info,
    "backup": upkeep.backup,
    "restore": upkeep.restore,
    "rekey": upkeep.rekey,
    "migrate": upkeep.migrate,
    "compact": upkeep.compact,
    "reset-sensor": upkeep.reset_sensor,
}


def gallery() -> None:
    """Manage people, rules, the log and attendance; back up, restore and change keys."""
