"""The setting."""

import re

from runner.model.settings import Settings
from runner.plugins.fields import Setting

_Ids = str | int | list[str | int]


def _parse(value: dict[str, _Ids]) -> dict[str, list[str]]:
    users = {
        service.strip().lower(): [str(i).strip() for i in (ids if isinstance(ids, list) else [ids])]
        for service, ids in value.items()
    }
    for user in (each for ids in users.values() for each in ids):
        if not re.fullmatch(r"[^\s@]\S*", user):
            raise ValueError(f'"{user}" is not an id; a name will not do, since it can change')
    return {service: ids for service, ids in users.items() if ids}


CHAT_CONTROL = Setting(
    "chat_control",
    dict[str, _Ids],
    "For each service, the ids of those who may act.",
    _parse,
    owner="chat_control",
)


def users_by_service(settings: Settings) -> dict[str, list[str]]:
    return dict(settings.fields.get(CHAT_CONTROL.key, {}))
