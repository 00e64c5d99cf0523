"""Tokens and keys, in the files that tools and people save them to."""

import pytest

from clair.roots import Roots

SIGN_IN = '{"token": "a", "refresh_token": "1//0gAbCdEfGhIjKlMnOpQrStUv"}'


@pytest.mark.parametrize(
    ("name", "content", "readable"),
    [
        ("token.json", SIGN_IN, False),
        ("app.json", '{"auth": {"clientSecret": "abcdefghij0123456789~x"}}', False),
        ("openai_api_key.txt", "k", False),
        ("secrets.txt", "k", False),
        ("web.env.production", "K=1", False),
        ("oauth.md", SIGN_IN, True),
        ("tokens.json", '{"colour": "red", "client_secret": "<your secret>"}', True),
        ("tokens.txt", "the 1", True),
    ],
)
def test_a_saved_secret_is_closed_and_an_example_is_not(tmp_path, name, content, readable):
    (tmp_path / name).write_text(content)
    assert Roots.of([tmp_path]).allows(tmp_path / name) == readable
