"""Find a client's servers, and decide which of them can move."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clair.clients import journal
from clair.clients.approvals import about, check_movable
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place
from clair.clients.dialect import Entry, Stays
from clair.clients.draft import ConfigEdit
from clair.clients.launch import command_of, manifest_of, starts_clair
from clair.clients.manifests import own_manifest, shared_manifest
from clair.clients.repository import Repository
from clair.clients.sharing import portable
from clair.clients.translate import translate
from clair.home import home
from clair.manifest.load import bundled_folder, find_manifest

_ADDRESS = ("command", "args", "env", "url", "headers", "cwd")
SHARE = "`clair init --shared` sets CLAIR up for the whole team"


@dataclass(frozen=True)
class Request:
    manifest: Path | None = None
    hooks: bool = False
    skills: bool = False
    """Move skills and conditional rules as well."""
    shared: bool = False
    """Make a set-up of the project's that can be committed."""
    has_secret: Callable[[Entry], bool] = lambda _: True
    """Judges a server for a `shared` set-up."""
    barred: Mapping[bool, str] = field(default_factory=dict)
    """Why the project's scope (True) or the user's (False) cannot be changed."""


@dataclass
class FoundServer:
    """What one scope holds."""

    scope: ConfigScope
    title: str
    manifest: Path
    registered: list[Config]
    """The configs that have an entry for CLAIR."""
    writable: list[Config]
    blocked: str | None = None
    """Why init leaves this scope alone."""
    moving: dict[str, Entry] = field(default_factory=dict)
    staying: dict[str, str] = field(default_factory=dict)
    copies: dict[str, tuple[Path, str]] = field(default_factory=dict)
    """The moving servers of committed files: the private file that turns each off, and its fingerprint."""
    outdated: list[str] = field(default_factory=list)
    """Servers that were copied earlier, and that their committed file has since changed or dropped."""
    startable: dict[str, bool | None] = field(default_factory=dict)
    """Whether the user lets the client start each moving server. None where init cannot tell."""


def upstream_name(name: str) -> str:
    return "clair-server" if name.casefold() == ENTRY else re.sub(r"\.|^\s*$", "-", name)


def scopes_of(client: Client, place: Place) -> list[ConfigScope]:
    return [scope for scope in client.scopes(place) if place.in_project or not scope.project]


def in_use(config: Config, draft: ConfigEdit) -> bool:
    return draft.exists(config.file) and (
        len(config.table) == 1 or bool(draft.get(config.file, *config.table))
    )


def is_installed(client: Client, place: Place) -> bool:
    draft = ConfigEdit()
    return any(in_use(config, draft) for scope in scopes_of(client, place) for config in scope.configs)


class Survey:
    """One client's settings as they are. `found` has the user's scope, then the project's."""

    def __init__(self, client: Client, place: Place, request: Request) -> None:
        self.client, self.place, self.request, self.draft = client, place, request, ConfigEdit()
        self.past = journal.past(client.name, place.folder)
        self.repository = Repository(place.folder if place.in_project else None, self.past.files)
        sources = (client.approvals, client.switches, client.in_other_projects, client.holds)
        rules = [rule for source in sources for rule in source(place, self.draft)]
        self.approvals = [rule for rule in rules if not self._is_own_switch(rule)]
        self._merged: dict[str, Any] = {}
        self.found = [self._scope(scope) for scope in scopes_of(client, place)]
        self._apart = {found.title for found in self.found if found.blocked and found.registered}
        for found in self.found:
            self._sort(found)
        # One definition hides another of the same name, so they move or stay together.
        for name in {name for f in self.found if f.title not in self._apart for name in f.staying}:
            for found in self.found:
                if found.moving.pop(name, None):
                    found.copies.pop(name, None)
                    found.staying.setdefault(name, "another definition of it has to stay")

    def is_teams(self, file: Path) -> bool:
        """Say whether a file is the project's, and can be committed."""
        return file.is_relative_to(self.place.folder) and not (
            self.repository.ignored(file) or file.name.endswith(".local.json")
        )

    def writable(self, file: Path) -> Path | None:
        """Return `file`, or if that is committed, a private one that outranks it."""
        if self.request.shared or self.repository.may_write(file):
            return file
        private = self.client.private_file(self.place, file)
        return private if private and self.repository.may_write(private) else None

    def _is_own_switch(self, rule: Approval) -> bool:
        switches = {(self.client.tool_name(name, "*"), file) for name, (file, _) in self.past.copies.items()}
        return rule.action == "off" and (rule.pattern, rule.file) in switches

    def _scope(self, scope: ConfigScope) -> FoundServer:
        client, place, request = self.client, self.place, self.request
        registered = [c for c in scope.configs if self.draft.get(c.file, *c.table, ENTRY)]
        usable = self.is_teams if request.shared else self.repository.may_write
        manifest = own_manifest(client.name, place.folder if scope.project else None)
        if request.shared and scope.project:
            manifest = shared_manifest(client.name, place.folder)
        title = f"{client.title} in {place.folder}" if scope.project else client.title
        found = FoundServer(scope, title, manifest, registered, [c for c in scope.configs if usable(c.file)])
        if registered:
            self._read_entry(found, registered[0])
        found.manifest = request.manifest or found.manifest
        found.blocked = found.blocked or request.barred.get(scope.project)
        if request.shared:
            found.blocked = found.blocked or self._not_shareable(found)
        elif not found.writable:
            found.blocked = found.blocked or f"{scope.configs[0].file} is committed. {SHARE}"
        return found

    def _read_entry(self, found: FoundServer, config: Config) -> None:
        written = self.draft.get(config.file, *config.table, ENTRY)
        command = command_of(config, written)
        named = manifest_of(command, self.place)
        if not starts_clair(command):
            found.blocked = f'"{ENTRY}" in {config.file} does not start `clair serve` on this machine'
        elif written.get("disabled") is True or written.get("enabled") is False:
            found.blocked = f'"{ENTRY}" is turned off in {config.file}'
        elif (used := named or find_manifest()).is_file() and used != bundled_folder() / "manifest.yaml":
            # A project's files may be someone else's, and a manifest starts programs and takes in secrets.
            chosen = self.request.manifest or used == found.manifest
            if found.scope.project and not chosen and not used.resolve().is_relative_to(home()):
                shared = used == shared_manifest(self.client.name, self.place.folder)
                option = "--shared" if shared else f"--manifest {used}"
                found.blocked = f"{config.file} names a manifest of its own. To change that, pass {option}"
            found.manifest = used if named or not found.scope.project else found.manifest

    def _not_shareable(self, found: FoundServer) -> str | None:
        user = self.client.scopes(self.place)[0]
        if not found.scope.project:
            return "only the project's settings are shared"
        if any(self.draft.get(config.file, *config.table, ENTRY) for config in user.configs):
            return "a shared entry would hide the CLAIR in your own settings. Run `clair init --undo` first"
        if set(found.registered) - set(found.writable) or found.manifest.is_relative_to(home()):
            return "it has a private set-up. Run `clair init --undo` first"
        if not self.is_teams(found.manifest):
            return f"{found.manifest} is ignored or outside the project, so no clone would have it"
        return None if found.writable else "its settings are ignored, so no clone would have them"

    def _sort(self, found: FoundServer) -> None:
        upstreams = {} if found.blocked else self.draft.table(found.manifest, "servers")
        copied = self.past.copies if found.scope.project else {}
        present: dict[str, set[str]] = {}
        for config in reversed(found.scope.configs):
            for name, written in self.draft.table(config.file, *config.table).items():
                if name in copied:
                    present.setdefault(name, set()).add(_fingerprint(written))
                elif name != ENTRY:
                    try:
                        found.moving[name] = self._entry(found, config, name, upstreams)
                    except Stays as reason:
                        found.staying[name] = str(reason)
        found.outdated = [name for name, (_, mark) in copied.items() if mark not in present.get(name, ())]

    def _entry(self, found: FoundServer, config: Config, name: str, upstreams: dict[str, Any]) -> Entry:
        client, project, shared = self.client, found.scope.project, self.request.shared
        own = written = self.draft.get(config.file, *config.table, name)
        if config.dialect.merges:
            written = self._merged[name] = _merged(self._merged.get(name), written)
        if found.blocked or starts_clair(command_of(config, written)):
            raise Stays(found.blocked or "it is CLAIR, under another name")
        if not project and any(each.scope.project and each.title in self._apart for each in self.found):
            raise Stays("this project has an entry for CLAIR of its own, which would hide yours")
        check_movable(client, name, self.approvals, project=project)
        entry = translate(written, config.dialect, self.place, project=project, search=not shared)
        committed = self.repository.committed(config.file)
        allowed = client.may_start(self.place, self.draft, config, name) if project else True
        if shared:
            entry = self._shared(found, config, name, entry)
        # The client would not ask about CLAIR's entry in a private file, as it does about this one.
        elif allowed is False and (committed or self._is_outranked(found, config)):
            raise Stays(f"you have not approved it in {client.title} yet")
        _check_free(name, entry, found, upstreams)
        if config not in found.writable:
            found.copies[name] = self._switch(found, config, name, entry), _fingerprint(own)
        found.startable[name] = True if allowed is None and not committed else allowed
        return entry

    def _is_outranked(self, found: FoundServer, config: Config) -> bool:
        stronger = found.scope.configs[: found.scope.configs.index(config)]
        return any(in_use(other, self.draft) for other in stronger)

    def _switch(self, found: FoundServer, config: Config, name: str, entry: Entry) -> Path:
        """Return the private file in which a committed server can be turned off."""
        file = self.writable(config.file) if found.scope.project else None
        if file is None:
            raise Stays(f"{config.file} is committed. {SHARE}")
        rules = about(self.client, name, self.approvals, project=True)
        if entry.get("disabled") or any(rule.action == "off" for rule, _ in rules):
            raise Stays("it is turned off")
        return file

    def _shared(self, found: FoundServer, config: Config, name: str, entry: Entry) -> Entry:
        if config not in found.writable:
            raise Stays(f"{config.file} is your own, and not the team's")
        for rule, _ in about(self.client, name, self.approvals, project=True):
            if rule.action != "allow" and rule.pattern != "*" and not self.is_teams(rule.file):
                raise Stays(f"{rule.file} limits it for you alone, which a shared manifest cannot")
        if self.request.has_secret(entry):
            raise Stays("its settings seem to hold a secret. Put that in an environment variable first")
        return dict(portable(entry, self.place))


def _fingerprint(written: Any) -> str:
    return hashlib.sha256(json.dumps(written, sort_keys=True, default=str).encode()).hexdigest()


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _check_free(name: str, entry: Entry, found: FoundServer, upstreams: dict[str, Any]) -> None:
    others = [other for key, other in found.moving.items() if upstream_name(key) == upstream_name(name)]
    if name in found.moving and not found.scope.apart:
        others = []
    if any(other != entry for other in others):
        raise Stays("there are two servers of this name")
    there = upstreams.get(upstream_name(name), entry)
    if not isinstance(there, dict) or any(there.get(key) != entry.get(key) for key in _ADDRESS):
        raise Stays(f"{found.manifest} has another server of this name. Remove one of the two")
    if any(there.get(key) != value for key, value in entry.items() if key in ("allow", "deny", "disabled")):
        raise Stays(f"{found.manifest} has it too, with other limits. Remove one of the two")
