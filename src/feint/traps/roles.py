"""Which of a log's programs, files and peers are entries, targets, or places for a trap."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from feint.errors import InputError, did_you_mean
from feint.model.events import UNKNOWN_PROGRAM, Events, Kind, base_name, is_windows_name, without_port
from feint.model.figures import Assumption
from feint.routes.game import Mask
from feint.text import listing

CREDENTIAL_STORES = (
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/master.passwd", "/etc/spwd.db", "/etc/krb5.keytab",
    "/etc/security/opasswd", "/tmp/krb5cc_*", "/etc/ssl/private/*", "*/.ssh/id_*[!b]", "*/.gnupg/private-*",
    "*/.aws/credentials", "*/.kube/config", "*/.docker/config.json", "*/.git-credentials", "*/.netrc",
    "*/.pgpass", "*/secrets/kubernetes.io/serviceaccount/*token", "*/System32/lsass.exe",
    "*/System32/config/SAM", "*/System32/config/SECURITY", "ntds.dit", "lsass*.dmp",
)  # fmt: skip
SERVERS = (
    "apache2", "httpd", "nginx", "lighttpd", "php-fpm*", "sshd", "vsftpd", "proftpd", "smbd", "exim*",
    "smtpd", "mysqld", "mariadbd", "postgres", "redis-server", "w3wp.exe", "sqlservr.exe", "httpd.exe",
)  # fmt: skip


@dataclass(frozen=True)
class Roles:
    """Masks over labels. Only a peer can be both an entry and a target."""

    entries: Mask
    targets: Mask
    trappable: Mask
    entries_are_assumed: bool
    assumptions: tuple[Assumption, ...]


def assign_roles(
    events: Events, entry_globs: Sequence[str], target_globs: Sequence[str], avoid_globs: Sequence[str] = ()
) -> Roles:
    is_peer = events.peers
    assumptions = []
    if entry_globs:
        entries = matching(events, entry_globs)
    else:
        entries, assumption = _assumed_entries(events, is_peer)
        assumptions.append(assumption)
    if target_globs:
        targets = matching(events, target_globs)
    else:
        targets = (matching(events, CREDENTIAL_STORES) & ~entries) | (events.kinds == Kind.OUTBOUND)
        statement = "The targets are the usual credential stores and every outbound connection."
        assumptions.append(Assumption("targets", CREDENTIAL_STORES, statement, "Give --target GLOB."))
    entries &= is_peer | ~targets
    can_be_named = np.array([*map(_can_be_named, events.names, events.kinds.tolist())], bool)
    trappable = can_be_named & ~(entries | targets | matching(events, avoid_globs))
    return Roles(entries, targets, trappable, not entry_globs, tuple(assumptions))


def _can_be_named(name: str, kind: int) -> bool:
    if kind == Kind.FILE:
        return name.startswith("/") or name[1:3] == ":\\"
    return kind == Kind.PROCESS and name != UNKNOWN_PROGRAM


def _assumed_entries(events: Events, is_peer: Mask) -> tuple[Mask, Assumption]:
    statement = "The entries are all network input, apart from what a target itself receives."
    servers = np.zeros_like(is_peer)
    if not (events.kinds == Kind.INBOUND).any():
        servers = matching(events, SERVERS) & (events.kinds == Kind.PROCESS)
    if names := [events.names[label] for label in np.flatnonzero(servers)]:
        statement += f" The log shows no inbound connection, so network servers stand in: {listing(names)}."
    return is_peer | servers, Assumption(
        "entries", ("network input", *names), statement, "Give --entry GLOB."
    )


def matching(events: Events, globs: Sequence[str]) -> Mask:
    """Labels whose name, last path part, or address without its port fits a glob or is spelt as one.

    For Windows names, letter case and the direction of slashes do not matter.
    """
    if not globs:
        return np.zeros(len(events.names), bool)
    fits, fits_windows = _compile(globs), _compile([_fold(glob) for glob in globs])

    def matches(name: str, kind: int) -> object:
        if kind in (Kind.INBOUND, Kind.OUTBOUND):
            return fits(name) or fits(without_port(name))
        if is_windows_name(name):
            return fits_windows(_fold(name)) or fits_windows(base_name(name).lower())
        return fits(name) or fits(base_name(name))

    return np.array([bool(found) for found in map(matches, events.names, events.kinds.tolist())], bool)


def _fold(name: str) -> str:
    return name.lower().replace("\\", "/")


def _compile(globs: Sequence[str]) -> Callable[[str], object]:
    """Globs that start with a star are searched for, which is far quicker than matching the star."""
    whole = [re.escape(glob) + r"\Z" for glob in globs] + [
        fnmatch.translate(g) for g in globs if g[:1] != "*"
    ]
    endings = [fnmatch.translate(glob[1:]) for glob in globs if glob[:1] == "*"] or ["(?!)"]
    match, search = re.compile("|".join(whole)).match, re.compile("|".join(endings)).search
    return lambda name: match(name) or search(name)


def require_matches(events: Events, globs: Sequence[str], option: str) -> None:
    for glob in globs:
        if not matching(events, [glob]).any():
            known = [*events.names, *map(base_name, events.names)]
            hint = did_you_mean(glob.strip("*"), known)
            raise InputError(f'"{glob}" matches no program, file or address:port in the log{hint}', option)
