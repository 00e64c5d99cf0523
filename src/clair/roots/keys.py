"""Recognise files of keys and passwords, by name or by content."""

import os
import re
import stat
from pathlib import Path

_NAME = re.compile(
    r"""(?:
        id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
        | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|env|tfstate|tfvars|tfvars\.json)
        | (?:.*[._-])?(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|properties|txt|conf|cfg)
        | (?:client_secret|service[_-]?account[_-]?key).*\.json
        | .*_(?:accesskeys|credentials)\.csv | credentials\.csv | rootkey\.csv
        | (?:.*[._-])?(?:api[_-]?keys?|(?:access|auth|api|refresh)[_-]token)\.txt | token\.(?:txt|pickle)
        | .*\.env\.(?:local|dev|development|prod|production|staging)
        | credentials | kubeconfig | _netrc | htpasswd | pgpass\.conf
    )(?:\.(?:bak|backup|old|orig)|~)?""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# The key's first characters must follow, so that code and docs which only mention the heading stay readable.
_CONTENT = re.compile(
    rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])++(?:[\w+/]{20}|[A-Z][\w-]+: )"
    rb"|\APuTTY-User-Key-File-|^AGE-SECRET-KEY-1|^ *client-key-data: \w{20}",
    re.MULTILINE,
)
_MARKS = (b"PRIVATE KEY", b"PuTTY-", b"AGE-SECRET-", b"client-key-data")
"""A search for these is far quicker than the pattern."""
_SIGN_IN = re.compile(
    rb'"(?:refresh_?token|client_?secret|secret_?access_?key)"\s*:\s*"[\w/.+~=-]{20}', re.IGNORECASE
)
"""As sign-in libraries save it. Only a JSON file counts, since code and docs show such lines as examples."""
_LARGEST_KEY_FILE = 32_000


def is_key_file(path: Path) -> bool:
    if _NAME.fullmatch(path.name):
        return True
    try:
        status = os.stat(path)
        small = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_KEY_FILE
        # Without its NULs, ASCII that was saved as UTF-16 is ASCII again.
        content = path.read_bytes().replace(b"\0", b"") if small else b""
    except OSError:
        return False  # It cannot be read for the caller either.
    if path.suffix.lower() == ".json" and _SIGN_IN.search(content):
        return True
    return any(mark in content for mark in _MARKS) and _CONTENT.search(content) is not None
